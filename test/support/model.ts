import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

// Steps of a script. A step may also be a function of the request, and may be async.
export const say = (text) => ({ text });
export const cutShort = (text) => ({ text, stop: "max_tokens" });
/** The connection drops after the text, before the message has ended. */
export const dropped = (text) => ({ text, drops: 2 });
export const use = (tool, input) => ({ tool, input });
export const bash = (command, more = {}) => use("Bash", { command, ...more });
export const write = (file_path, content) => use("Write", { file_path, content });
export const reject = (status, type = "api_error", headers = {}) => ({ status, type, headers });
export const ask = (question, ...labels) =>
  use("AskUserQuestion", {
    questions: [
      {
        question,
        header: "Choice",
        multiSelect: false,
        options: labels.map((label) => ({ label, description: label })),
      },
    ],
  });
const limitHeaders = (resetsAtMs, claim, more = {}) =>
  Object.fromEntries(
    Object.entries({
      status: "rejected",
      reset: String(Math.ceil(resetsAtMs / 1000)),
      "representative-claim": claim,
      ...more,
    }).map(([name, value]) => [`anthropic-ratelimit-unified-${name}`, value]),
  );
export const usageLimit = (resetsAtMs, claim = "five_hour") =>
  reject(429, "rate_limit_error", limitHeaders(resetsAtMs, claim));
/** The step is served although the plan's limit is reached, and is paid for. */
export const asOverage = (step, resetsAtMs) => ({
  ...step,
  headers: limitHeaders(resetsAtMs, "five_hour", { "overage-status": "allowed" }),
});
/** The same, as an account is told whose plan does not cover the model at all. */
export const asOverageInUse = (step, resetsAtMs) => ({
  ...step,
  headers: limitHeaders(resetsAtMs, "overage", { status: "allowed", "overage-in-use": "true" }),
});
export const withPlanUsed = (step, fraction, resetsAtMs) => ({
  ...step,
  headers: limitHeaders(resetsAtMs, "five_hour", {
    status: "allowed",
    "5h-utilization": String(fraction),
    "5h-reset": String(Math.ceil(resetsAtMs / 1000)),
  }),
});

/** A step that the model does not answer until it is opened. */
export function gate(then = say("done")) {
  let open, reach;
  const opened = new Promise((resolve) => (open = resolve));
  const reached = new Promise((resolve) => (reach = resolve));
  return Object.assign(async () => (reach(), await opened, then), { open, reached });
}

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

/** Every text that the CLI sent as the user's, tool results included. */
export const userTexts = (request) =>
  request.messages
    .filter(({ role }) => role !== "assistant")
    .flatMap(blocksOf)
    .flatMap((block) => (block.type === "tool_result" ? blocksOf({ content: block.content ?? "" }) : [block]))
    .map(({ text = "" }) => text);

export const heard = (request) => userTexts(request).join("\n");

const isEvaluator = (request) =>
  !request.tools?.length &&
  /evaluating a .*hook|stopping condition/i.test(JSON.stringify([request.system, request.messages.at(-1)]));

/**
 * A Messages API on loopback that plays scripts, so that the real CLI runs with no account and at no cost.
 * A prompt names its script by a tag; each request takes the next step of the newest tag that has one left.
 */
export class ScriptedModel {
  scripts = [];
  requests = [];
  keepsRequests = true;
  served = 0;

  static async start() {
    const model = new ScriptedModel();
    model.server = createServer((request, response) =>
      model.serve(request, response).catch(() => response.destroy()),
    );
    await once(model.server.listen(0, "127.0.0.1"), "listening");
    model.url = `http://127.0.0.1:${model.server.address().port}`;
    return model;
  }

  /** `verdicts` are the goal evaluator's answers; the last one repeats. */
  script(steps, verdicts = [{ ok: true, reason: "it holds" }]) {
    this.scripts.push({ steps: [...steps], verdicts: [...verdicts] });
    return `[script ${this.scripts.length}]`;
  }

  get lastRequest() {
    return this.requests.at(-1);
  }

  close() {
    this.server.close().closeAllConnections();
  }

  nextStep(request) {
    const tagged = [...heard(request).matchAll(/\[script (\d+)\]/g)]
      .map(([, number]) => this.scripts[number - 1])
      .filter(Boolean);
    if (isEvaluator(request)) {
      const { verdicts = [{ ok: true }] } = tagged[0] ?? {};
      const verdict = verdicts.length > 1 ? verdicts.shift() : verdicts[0];
      return verdict.status ? verdict : say(JSON.stringify(verdict));
    }
    if (this.keepsRequests) this.requests.push(request);
    return tagged.findLast(({ steps }) => steps.length > 0)?.steps.shift() ?? say("done");
  }

  async serve(incoming, response) {
    if (new URL(incoming.url, this.url).pathname !== "/v1/messages") return response.writeHead(404).end();
    const request = { ...(await json(incoming)), headers: incoming.headers };
    let step = this.nextStep(request);
    if (typeof step === "function") step = await step(request);
    if (step.status)
      return response
        .writeHead(step.status, { "content-type": "application/json", ...step.headers })
        .end(JSON.stringify({ type: "error", error: { type: step.type, message: "scripted refusal" } }));

    const serial = ++this.served;
    const content = [
      step.thinking && { type: "thinking", thinking: step.thinking, signature: "AAAA" },
      step.text !== undefined && { type: "text", text: step.text },
      step.tool && { type: "tool_use", id: `toolu_${serial}`, name: step.tool, input: step.input },
    ].filter(Boolean);
    const message = {
      type: "message",
      id: `msg_${serial}`,
      role: "assistant",
      model: request.model,
      content,
      stop_reason: step.stop ? step.stop : step.tool ? "tool_use" : "end_turn",
      usage: { input_tokens: 1000, output_tokens: 100 },
    };
    if (!request.stream)
      return response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(message));
    const frames = streamOf(message).map(
      (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`,
    );
    response.writeHead(200, { "content-type": "text/event-stream", ...step.headers });
    if (step.drops)
      response.write(frames.slice(0, -step.drops).join(""), () => setTimeout(() => response.destroy(), 100));
    else response.end(frames.join(""));
  }
}

const STREAMED = {
  text: ({ text }) => [{ text: "" }, [{ type: "text_delta", text }]],
  tool_use: ({ input }) => [
    { input: {} },
    [{ type: "input_json_delta", partial_json: JSON.stringify(input) }],
  ],
  thinking: ({ thinking, signature }) => [
    { thinking: "", signature: "" },
    [
      ...thinking.split(/(?<= )/).map((word) => ({ type: "thinking_delta", thinking: word })),
      { type: "signature_delta", signature },
    ],
  ],
};

const streamOf = ({ content, stop_reason, ...message }) => [
  { type: "message_start", message: { ...message, content: [], stop_reason: null } },
  ...content.flatMap((block, index) => {
    const [blank, deltas] = STREAMED[block.type](block);
    return [
      { type: "content_block_start", index, content_block: { ...block, ...blank } },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  }),
  { type: "message_delta", delta: { stop_reason }, usage: message.usage },
  { type: "message_stop" },
];
