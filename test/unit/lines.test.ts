import { expect } from "chai";
import fc from "fast-check";
import { MAX_CALL_BYTES, readLines } from "../../src/daemon/framing.js";
import { readTextLines } from "../../src/system/lines.js";
import { SEEDED } from "./marbles.js";

function inChunks(text, size, write) {
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += size) write(bytes.subarray(at, at + size));
}

describe("reading lines", () => {
  it("gives the same lines wherever the chunks are cut", () => {
    const line = fc.string({ unit: fc.constantFrom("a", " ", "中", "🐛") });
    fc.assert(
      fc.property(
        fc.array(line),
        fc.constantFrom("\n", "\r\n"),
        fc.integer({ min: 1, max: 40 }),
        (lines, eol, size) => {
          const read = [];
          const reader = readTextLines((text) => read.push(text));
          inChunks([...lines, "last"].join(eol), size, reader.write);
          reader.end();
          expect(read).to.eql([...lines, "last"]);
        },
      ),
      SEEDED,
    );
  });

  it("keeps only the two ends of a line past the limit, and reads on", () => {
    const read = [];
    const overlong = (head, tail) => read.push([String(head), String(tail)]);
    const { write } = readTextLines((text) => read.push(text), { maxBytes: 20_000, overlong });
    inChunks(`<${"x".repeat(50_000)}>\n${"y".repeat(20_000)}\n`, 999, write);
    expect(read).to.eql([[`<${"x".repeat(7999)}`, `${"x".repeat(7999)}>`], "y".repeat(20_000)]);
  });

  it("finds the id of an oversized call at either end", () => {
    const [ids, params] = [[], { text: "x".repeat(MAX_CALL_BYTES) }];
    const calls = `${JSON.stringify({ id: 1, params })}\n\n${JSON.stringify({ params, id: "b" })}\n`;
    inChunks(calls, 65_536, readLines({ line: () => expect.fail(), oversized: (id) => ids.push(id) }));
    expect(ids).to.eql([1, "b"]);
  });
});
