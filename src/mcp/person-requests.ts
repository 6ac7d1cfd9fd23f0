import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import * as z from "zod";
import type { Operations } from "../operations/operations.js";
import {
  CLEAN_METHOD,
  DESK_METHOD,
  DISMISS_METHOD,
  RESUME_METHOD,
  REVIEW_METHOD,
  TRIAL_METHOD,
  TRUST_METHOD,
} from "../wire/resources.js";
import { deskView } from "./report-view.js";

const requestOf = <Method extends string, Params extends z.ZodRawShape>(
  method: Method,
  params: Params,
): z.ZodObject<{ method: z.ZodLiteral<Method>; params: z.ZodObject<Params> }> =>
  z.object({ method: z.literal(method), params: z.object(params) });

const trustRequest = requestOf(TRUST_METHOD, { path: z.string(), digest: z.string() });
const trialRequest = requestOf(TRIAL_METHOD, { directory: z.string() });
const cleanRequest = requestOf(CLEAN_METHOD, {});
const deskRequest = requestOf(DESK_METHOD, { older: z.boolean() });
const reviewRequest = requestOf(REVIEW_METHOD, { task_id: z.string(), path: z.string().optional() });
const dismissRequest = requestOf(DISMISS_METHOD, { task_id: z.string() });
const resumeRequest = requestOf(RESUME_METHOD, {
  task_ids: z.array(z.string()).max(1000),
  all: z.boolean().optional(),
});

/** What the terminal's commands and the dashboard ask beside the tools. An editor's connection has none of these. */
export function servePerson(server: Server, operations: () => Promise<Operations>): void {
  server.setRequestHandler(trustRequest, async ({ params }) => {
    (await operations()).trust(params.path, params.digest);
    return {};
  });
  server.setRequestHandler(trialRequest, async ({ params }, { signal }) =>
    (await operations()).trial(params.directory, signal),
  );
  server.setRequestHandler(resumeRequest, async ({ params }) => ({
    ...(await (await operations()).resume(params.task_ids, params.all)),
  }));
  server.setRequestHandler(deskRequest, async ({ params }) => ({
    ...(await deskView(await operations(), params.older)),
  }));
  server.setRequestHandler(reviewRequest, async ({ params }) => ({
    ...(await (await operations()).review(params.task_id, params.path)),
  }));
  server.setRequestHandler(dismissRequest, async ({ params }) => {
    (await operations()).dismiss(params.task_id);
    return {};
  });
  server.setRequestHandler(cleanRequest, async () => ({ removed: await (await operations()).clean() }));
}
