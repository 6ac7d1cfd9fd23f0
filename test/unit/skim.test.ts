import { expect } from "chai";
import { concat, firstValueFrom, from, lastValueFrom, map, NEVER, toArray } from "rxjs";
import { gatherLogs } from "../../src/agent/gather.js";
import { skimChatter } from "../../src/agent/skim.js";

const said = (...content) => `${JSON.stringify({ type: "assistant", message: { content } })}\n`;
const flood = (count) => Array.from({ length: count }, (_, n) => said({ type: "text", text: `line ${n}` }));
const skim = (lines, isFull) =>
  from(lines).pipe(
    map((line) => Buffer.from(line)),
    skimChatter(() => isFull),
    map(String),
  );
const skimmed = (lines, isFull) => lastValueFrom(skim(lines, isFull).pipe(toArray()));

describe("skimming a flood", () => {
  it("leaves out nothing while the log has room", async () =>
    expect(await skimmed(flood(250), false)).to.eql(flood(250)));

  for (const [what, line] of Object.entries({
    "a tool call": said({ type: "text", text: "so" }, { type: "tool_use" }),
    thinking: said({ type: "thinking", thinking: "hm" }),
    "a result in the same chunk": `${flood(1)[0]}{"type":"result"}\n`,
  }))
    it(`counts all but the last hundred lines before ${what}, and keeps their order`, async () =>
      expect(await skimmed([...flood(250), line, ...flood(150)], true)).to.eql([
        '{"type":"skipped_lines","count":150}',
        ...flood(250).slice(150),
        line,
        '{"type":"skipped_lines","count":50}',
        ...flood(150).slice(50),
      ]));

  it("lets the newest lines through when no more come", async () =>
    expect(await firstValueFrom(skim(concat(flood(1), NEVER), true))).to.equal(flood(1)[0]));
});

describe("gathering log lines", () => {
  const [log, text] = ["log", "text"].map((type) => (text) => ({ type, text }));

  it("makes one event of those that come together, and keeps their place among the others", async () =>
    expect(
      await lastValueFrom(
        from([log("a"), text("a"), log("b"), text("b"), { type: "step" }, log("c")]).pipe(
          gatherLogs(),
          toArray(),
        ),
      ),
    ).to.eql([
      { type: "logs", texts: ["a", "b"] },
      text("b"),
      { type: "step" },
      { type: "logs", texts: ["c"] },
    ]));

  it("does not wait for more", async () =>
    expect(await firstValueFrom(concat([log("a")], NEVER).pipe(gatherLogs()))).to.eql({
      type: "logs",
      texts: ["a"],
    }));
});
