import { readdirSync, readFileSync } from "node:fs";
import { expect } from "chai";
import fc from "fast-check";
import { filter, from, map } from "rxjs";
import {
  cliEvents,
  dropThinking,
  parseJson,
  splitLines,
  toCliEvents,
  wholeLines,
} from "../../src/agent/stream.js";
import { collected, marbles, SEEDED } from "./marbles.js";

const RECORDINGS = new URL("../../fixtures/recordings/", import.meta.url);
const CONTEXT = { directory: "/project", goal: "green" };
const bytes = () => map((text) => Buffer.from(text));
const eventsOf = (...chunks) => collected(cliEvents(from(chunks), CONTEXT));
const recorded = (name) => eventsOf(readFileSync(new URL(`${name}.ndjson`, RECORDINGS)));
const only = (type, events) => events.filter((event) => event.type === type);
const logOf = (name) => only("log", recorded(name)).map(({ text }) => text);
const ndjson = (...lines) => Buffer.from(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));

function cutAt(buffer, places) {
  const cuts = [
    0,
    ...places.map((place) => place % (buffer.length + 1)).sort((a, b) => a - b),
    buffer.length,
  ];
  return cuts.slice(1).map((end, index) => buffer.subarray(cuts[index], end));
}

describe("the stream's operators", () => {
  it("wholeLines holds a part of a line until its end, or the stream's", () =>
    marbles(({ cold, expectObservable }) => {
      const chunk$ = cold("a-b-c----|", { a: "1\ntw", b: "o", c: "!\n3\nfo" });
      expectObservable(chunk$.pipe(bytes(), wholeLines(), map(String))).toBe("a---(bc)-(d|)", {
        a: "1\n",
        b: "two!\n",
        c: "3\n",
        d: "fo\n",
      });
    }));

  it("wholeLines puts a note in place of a line past the limit", () =>
    marbles(({ cold, expectObservable }) => {
      const chunk$ = cold("abc---|", { a: "1234", b: "5678", c: "9\nok\n" });
      expectObservable(chunk$.pipe(bytes(), wholeLines(5), map(String))).toBe("--(ab)|", {
        a: '{"type":"oversized_line"}\n',
        b: "ok\n",
      });
    }));

  it("splitLines emits each line at once, but no blank one, and passes on an error", () =>
    marbles(({ cold, expectObservable }) =>
      expectObservable(cold("x---y#", { x: "{}\n\r\n[]\n", y: "\n{}\n" }).pipe(bytes(), splitLines())).toBe(
        "(ab)a#",
        { a: "{}", b: "[]" },
      ),
    ));

  it("dropThinking drops thinking lines wherever they are in a chunk, and no line that quotes one", () =>
    marbles(({ cold, expectObservable }) => {
      const t = '{"type":"system","subtype":"thinking_tokens","n":1}\n';
      const chunk$ = cold("tm---q|", { t, m: `one\n${t}${t}two\n${t}`, q: `quoting ${t}` });
      expectObservable(chunk$.pipe(bytes(), dropThinking(), map(String))).toBe("-(ab)q|", {
        a: "one\n",
        b: "two\n",
        q: `quoting ${t}`,
      });
    }));

  it("parseJson lets nothing of an unreadable line through", () =>
    marbles(({ cold, expectObservable }) =>
      expectObservable(
        cold("abc|", { a: '{"a":1}\r', b: '{"thinking":"cut', c: "[]" }).pipe(parseJson()),
      ).toBe("auu|", { a: { a: 1 }, u: { type: "unreadable_line" } }),
    ));

  it("toCliEvents counts an edit only once it has succeeded", () =>
    marbles(({ cold, expectObservable }) => {
      const call = (id) => ({
        type: "assistant",
        message: {
          content: [{ type: "tool_use", id, name: "Edit", input: { file_path: `/project/${id}` } }],
        },
      });
      const answer = (id, is_error) => ({
        type: "user",
        message: { content: [{ type: "tool_result", tool_use_id: id, is_error, content: "no" }] },
      });
      const line$ = cold("abxcd|", {
        a: call("a"),
        b: call("b"),
        x: { type: "novel" },
        c: answer("a", true),
        d: answer("b", false),
      });
      const log = (text) => ({ type: "log", text });
      const event$ = line$.pipe(
        toCliEvents(CONTEXT),
        filter(({ type }) => type !== "step"),
      );
      expectObservable(event$).toBe("ab-cd|", {
        a: log("Edit: a"),
        b: log("Edit: b"),
        c: log("failed: no"),
        d: { type: "touched", path: "b" },
      });
    }));
});

describe("recordings of the real CLI", () => {
  for (const file of readdirSync(RECORDINGS))
    it(`${file} reads the same wherever its chunks are cut, and with CRLF`, () => {
      const whole = readFileSync(new URL(file, RECORDINGS));
      const expected = eventsOf(whole);
      expect(only("result", expected)).not.to.eql([]);
      for (const variant of [whole, Buffer.from(whole.toString().replaceAll("\n", "\r\n"))]) {
        expect(eventsOf(...Array.from(variant, (byte) => Buffer.of(byte)))).to.eql(expected);
        fc.assert(
          fc.property(
            fc.array(fc.nat(), { maxLength: 60 }),
            (places) => void expect(eventsOf(...cutAt(variant, places))).to.eql(expected),
          ),
          SEEDED,
        );
      }
    });

  it("give lines for reading, and no thinking", () => {
    expect(readFileSync(new URL("edits.ndjson", RECORDINGS), "utf8"))
      .to.include("MUSING")
      .and.include('{"type":"system","subtype":"thinking_tokens"');
    expect(JSON.stringify(recorded("edits"))).not.to.include("MUSING");
    expect(logOf("edits")).to.eql([
      "Bash: echo 你好 🐛",
      "Write: src/a.ts",
      "Bash: exit 3",
      "failed: Exit code 3",
      "完成 🎉",
    ]);
    expect(logOf("nested")).to.include("[subagent] Bash: ls");
    expect(logOf("goal")).to.include("goal not met yet: one fails");
    expect(logOf("rate-limited")).to.include("retrying (429), 1 of 1");
  });

  for (const [name, code] of Object.entries({
    edits: undefined,
    "logged-out": "not_logged_in",
    "rate-limited": "rate_limited",
    "usage-limit": "rate_limited",
    "unknown-model": "model_not_found",
    "max-turns": "max_turns",
    budget: "budget",
    "unknown-session": "session_not_found",
  }))
    it(`${name} ends ${code ? `with ${code}` : "well"}`, () => {
      const [{ failure, usageLimit }] = only("result", recorded(name));
      expect([failure?.code, usageLimit !== undefined]).to.eql([code, name === "usage-limit"]);
    });

  it("give each result its own share of the cost", () => {
    const [first, second] = only("result", recorded("background")).map(({ turn }) => turn);
    expect(second.costUsd)
      .to.be.closeTo(second.sessionCostUsd - first.costUsd, 1e-9)
      .and.be.above(0);
  });
});

describe("a result without its own share of the cost", () => {
  const costsOf = (version, ...results) => {
    const lines = ndjson(
      { type: "system", subtype: "init", claude_code_version: version },
      ...results.map((fields) => ({ type: "result", subtype: "success", ...fields })),
    );
    return only("result", collected(cliEvents(from([lines]), { ...CONTEXT, sessionCostUsd: 0.5 }))).map(
      ({ turn }) => turn.costUsd,
    );
  };

  it("is the process's own on an older CLI, and the session's on a newer", () => {
    expect(costsOf("2.1.139", { total_cost_usd: 0.6 }, { total_cost_usd: 0.7 })).to.eql([0.6, 0.1]);
    expect(costsOf("2.2.0", { total_cost_usd: 0.6 }, { total_cost_usd: 0.7 })).to.eql([0.1, 0.1]);
  });

  it("is unknown, not free, when it is missing or a crash's zero", () => {
    expect(costsOf("2.1.139", {}, { subtype: "error_during_execution", total_cost_usd: 0 })).to.eql([
      undefined,
      undefined,
    ]);
  });
});

describe("the parser, on any input", () => {
  const KEYS = [
    "type",
    "subtype",
    "message",
    "content",
    "text",
    "name",
    "input",
    "result",
    "is_error",
    "errors",
    "tasks",
    "request",
    "response",
    "total_cost_usd",
    "terminal_reason",
  ];
  const WORDS = [
    "assistant",
    "user",
    "system",
    "result",
    "init",
    "text",
    "tool_use",
    "tool_result",
    "success",
    "api_retry",
    "control_request",
    "background_tasks_changed",
  ];
  const { line } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(...WORDS),
      fc.jsonValue({ maxDepth: 1 }),
      tie("object"),
      fc.array(tie("object"), { maxLength: 3 }),
    ),
    object: fc.dictionary(fc.constantFrom(...KEYS), tie("value"), { maxKeys: 6 }),
    line: fc
      .tuple(tie("object"), fc.constantFrom(...WORDS.slice(0, 4)))
      .map(([fields, type]) => ({ ...fields, type })),
  }));

  it("reads on after any bytes and any shape of event", () => {
    const last = ndjson({ type: "result", subtype: "success", result: "last" });
    const noise = fc.array(
      fc.oneof(
        fc.uint8Array().map((junk) => Buffer.from([...junk, 10])),
        line.map((value) => ndjson(value)),
      ),
    );
    fc.assert(
      fc.property(
        noise,
        (chunks) => void expect(eventsOf(...chunks, last).at(-1).turn.text).to.equal("last"),
      ),
      { ...SEEDED, numRuns: 500 },
    );
  });

  it("never takes an error for a success", () => {
    const isSuccess = (fields) =>
      only("result", eventsOf(ndjson({ ...fields, type: "result" })))[0].failure === undefined;
    fc.assert(
      fc.property(
        line,
        (fields) =>
          !isSuccess({ ...fields, subtype: "success", is_error: true }) &&
          (fields.subtype === "success" || !isSuccess(fields)),
      ),
      SEEDED,
    );
    for (const early of [
      { terminal_reason: "hook_stopped" },
      { terminal_reason: "prompt_too_long" },
      { stop_reason: "refusal" },
    ])
      expect(isSuccess({ subtype: "success", ...early })).to.equal(false);
  });

  it("makes log lines that are short, whole and on one line", () => {
    fc.assert(
      fc.property(fc.string({ unit: "binary", maxLength: 900, size: "max" }), (text) =>
        only(
          "log",
          eventsOf(ndjson({ type: "assistant", message: { content: [{ type: "text", text }] } })),
        ).every((log) => log.text.length <= 300 && log.text.isWellFormed() && !/[\r\n]/.test(log.text)),
      ),
      SEEDED,
    );
  });
});
