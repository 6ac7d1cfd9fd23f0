import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as bodyOf } from "node:stream/consumers";
import { WebSocketServer } from "ws";
import type { Session } from "../daemon/client/session.js";
import { MAX_CALL_BYTES } from "../daemon/framing.js";
import { errnoOf, toFailure } from "../system/failure.js";
import { PACKAGE_URL } from "../system/release.js";
import { actionAt } from "./actions.js";
import { Feed } from "./feed.js";

interface Dashboard {
  url: string;
  /** Leads to `url` once. For the browser's command line, which other users can read. */
  oneTimeUrl: string;
  close: () => void;
}

const newSecret = (): string => randomBytes(24).toString("base64url");

function isSecret(given: string, secret: string | undefined): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(secret ?? "")];
  return secret !== undefined && a.length === b.length && timingSafeEqual(a, b);
}

/** Host against DNS rebinding; Origin against other pages in the same browser. */
function isFromOurPage({ headers: { host = "", origin }, socket }: IncomingMessage): boolean {
  const isOwnHost = ["127.0.0.1", "localhost"].some((name) => host === `${name}:${socket.localPort}`);
  return isOwnHost && (origin === undefined || origin === `http://${host}`);
}

export async function startDashboard(session: Session, port: number): Promise<Dashboard> {
  const files = loadAssets();
  const feed = await Feed.open(session);
  const token = newSecret();
  let ticket: string | undefined = newSecret();

  const route = async (request: IncomingMessage, response: ServerResponse): Promise<unknown> => {
    const send = (status: number, body: string | Buffer, type = "text/plain"): unknown =>
      response.writeHead(status, { "content-type": `${type}; charset=utf-8` }).end(body);
    response.setHeader("content-security-policy", POLICY).setHeader("x-content-type-options", "nosniff");
    response.setHeader("referrer-policy", "same-origin").setHeader("cache-control", "no-store");

    if (!isFromOurPage(request)) return send(403, "This page answers only to its own address.");
    const [, secret = "", ...rest] = (request.url ?? "").replace(/\?.*/s, "").split("/");
    const usesTicket = isSecret(secret, ticket);
    if (!usesTicket && !isSecret(secret, token))
      return send(401, 'Open the whole address that "claude-orchestrator dashboard" printed.');
    if (usesTicket) ticket = undefined;
    if (usesTicket || rest.length === 0) return response.writeHead(302, { location: `/${token}/` }).end();

    const path = rest.join("/");
    if (request.method === "GET") {
      const file = files.get(path);
      return file ? send(200, file.body, file.type) : send(404, "No such file.");
    }
    if (request.method !== "POST" || !(Number(request.headers["content-length"]) <= MAX_CALL_BYTES))
      return send(400, "Expected a GET, or a POST of at most 8 MB.");
    const action = actionAt(path, session, feed);
    if (!action) return send(404, "No such action.");
    try {
      const answer = await action(JSON.parse(await bodyOf(request)) as Record<string, unknown>);
      return send(200, JSON.stringify(answer ?? {}), "application/json");
    } catch (error) {
      return send(409, JSON.stringify(toFailure(error, "invalid_argument")), "application/json");
    }
  };

  const server = createServer(
    (request, response) => void route(request, response).catch(() => response.destroy()),
  );
  // A browser keeps only six plain connections to a host, which a stream for each tab would use up.
  const sockets = new WebSocketServer({ noServer: true, maxPayload: 1024 });
  server.on("upgrade", (request, socket, head) => {
    if (!isFromOurPage(request) || !isSecret(request.url ?? "", `/${token}/events`))
      return void socket.destroy();
    sockets.handleUpgrade(request, socket, head, (page) => feed.serve(page));
  });
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error: unknown) => {
    feed.close();
    throw errnoOf(error) === "EADDRINUSE"
      ? new Error(`Port ${port} is in use. Pass another --port, or none.`)
      : error;
  });
  const base = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = (): void => {
    feed.close();
    server.close().closeAllConnections();
  };
  return { url: `${base}/${token}/`, oneTimeUrl: `${base}/${ticket}`, close };
}

const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'";

const SOURCES = [
  ["", "text/html", "src/dashboard/assets/index.html"],
  ["style.css", "text/css", "src/dashboard/assets/style.css"],
  ["dashboard/page/app.js", "text/javascript", "dist/dashboard/page/app.js"],
] as const;

/** Every file of the page, by its path. Under the policy it can load nothing else. */
function loadAssets(): Map<string, { type: string; body: Buffer }> {
  if (!existsSync(new URL("dist/dashboard/page/", PACKAGE_URL)))
    throw new Error('The page is not built. Run "npm run build" in the checkout first.');
  return new Map(
    SOURCES.map(([path, type, source]) => [path, { type, body: readFileSync(new URL(source, PACKAGE_URL)) }]),
  );
}
