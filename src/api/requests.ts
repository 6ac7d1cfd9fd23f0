// What the terminal and the page ask beside the tools. An editor's connection has none of these.
import type { Server } from "@modelcontextprotocol/sdk/server/index.js";
import * as z from "zod";
import { Refusal, toFailure } from "../system/failure.js";
import { validate } from "./arguments.js";
import { attach } from "./attach.js";
import { reviewBranch } from "./branch-review.js";
import { refuseSubagent } from "./caller.js";
import { discarding } from "./changes/losses.js";
import { review } from "./changes/review.js";
import { halt } from "./halt.js";
import { taskNamed } from "./identify.js";
import type { Needs, Ports } from "./ports.js";
import { REQUEST_PREFIX } from "./protocol.js";
import { pullRequestText } from "./pull-request.js";
import { preview } from "./start/preview.js";
import { trust } from "./start/project-defaults.js";
import { resume } from "./start/resume.js";
import { clean, trial } from "./start/trial.js";
import { planSchema } from "./tools/dispatch-parallel.js";

interface Asked extends Needs<keyof Ports> {
  signal: AbortSignal;
  /** Runs when the client's connection closes. */
  onClose: (release: () => void) => void;
}

interface Request<Params, Answer> {
  params: z.ZodType<Params>;
  run(params: Params, asked: Asked): Answer | Promise<Answer>;
}

const request = <Shape extends z.ZodRawShape, Answer>(
  shape: Shape,
  run: Request<z.output<z.ZodObject<Shape>>, Answer>["run"],
): Request<z.output<z.ZodObject<Shape>>, Answer> => ({ params: z.object(shape), run });

const task_id = z.string();

const REQUESTS = {
  trust: request({ path: z.string(), digest: z.string() }, ({ path, digest }, asked) =>
    trust(asked, path, digest),
  ),
  trial: request({ directory: z.string() }, ({ directory }, asked) => trial(asked, directory, asked.signal)),
  clean: request({}, (_, asked) => clean(asked)),
  /** Takes the arguments of `dispatch_parallel`, and the path of the file that they were read from. */
  preview: request({ plan: z.unknown(), file: z.string().optional() }, ({ plan, file }, asked) => {
    const { tasks, ...batch } = validate(plan, planSchema, "argument");
    return preview(asked, tasks, batch, file);
  }),
  losses: request({ task_ids: z.array(task_id).max(1000) }, ({ task_ids }, asked) =>
    discarding(asked, task_ids),
  ),
  resume: request(
    { task_ids: z.array(task_id).max(1000), all: z.boolean().optional() },
    ({ task_ids, all }, asked) => resume(asked, task_ids, all),
  ),
  review: request(
    { task_id, commit: z.hex().min(40).max(64).optional(), path: z.string().optional() },
    (params, asked) => review(asked, params),
  ),
  /** A branch of the caller's project, or with `task_id` the branch of that landing in any project. */
  branch: request({ branch: z.string().optional(), task_id: task_id.optional() }, async (params, asked) => {
    const review = await reviewBranch(asked, params);
    return { ...review, markdown: pullRequestText(review) };
  }),
  /** The connection holds the conversation until it closes. */
  attach: request({ task_id, stop: z.boolean() }, async (params, asked) => {
    const { attachment, release } = await attach(asked, params.task_id, params.stop);
    if (asked.signal.aborted) release?.();
    else if (release) asked.onClose(release);
    return attachment;
  }),
  /** Takes a failure or a warning out of what needs someone. Its record and its work stay. */
  dismiss: request({ task_id }, async (params, asked) => {
    refuseSubagent(asked.caller);
    const { id, status } = taskNamed(asked, params.task_id);
    // A blocked task has not begun, so stopping it loses nothing.
    if (status === "blocked") await halt(asked.store, [id]);
    if (asked.store.row(id).endedAt === undefined)
      throw new Refusal("invalid_state", `Task ${id} has not ended.`, { next: [{ do: "stop" }] });
    asked.store.commit(id, { type: "dismissed" });
  }),
};

export type RequestName = keyof typeof REQUESTS;
export type ParamsOf<Name extends RequestName> = Parameters<(typeof REQUESTS)[Name]["run"]>[0];
export type AnswerTo<Name extends RequestName> = Awaited<ReturnType<(typeof REQUESTS)[Name]["run"]>>;

/** Each is answered with its `data`, or with the `error` that refused it. */
export function serveRequests(server: Server, asker: () => Promise<Omit<Asked, "signal">>): void {
  for (const [name, known] of Object.entries<Request<unknown, unknown>>(REQUESTS))
    server.setRequestHandler(
      z.object({ method: z.literal(REQUEST_PREFIX + name), params: known.params }),
      async ({ params }, { signal }) => {
        try {
          return { data: await known.run(params, { ...(await asker()), signal }) };
        } catch (error) {
          return { error: toFailure(error, "invalid_state") };
        }
      },
    );
}
