import { expect } from "chai";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CappedLog } from "../../src/check/capped-log.js";

const HALF = 4 * 1024 * 1024;

describe("a capped log", () => {
  let folder;
  beforeEach(() => void (folder = mkdtempSync(join(tmpdir(), "capped-"))));
  afterEach(() => rmSync(folder, { recursive: true }));

  function logged(bytes, chunkSize) {
    const log = new CappedLog(join(folder, "log"));
    for (let at = 0; at < bytes.length; at += chunkSize) log.write(bytes.subarray(at, at + chunkSize));
    return readFileSync(log.close());
  }
  const output = (size) => Buffer.alloc(size, "abcdefghijklm");

  it("holds every byte up to its cap, and nothing of an earlier run", () => {
    for (const size of [2 * HALF, HALF + 1, HALF, 5, 0])
      expect(logged(output(size), 65_521).equals(output(size)), `${size} bytes`).to.equal(true);
  });

  it("holds both ends of more, and says how much is missing", () => {
    for (const [extra, chunkSize] of [
      [1, 65_536],
      [HALF + 7, 65_521],
      [9, 3 * HALF],
    ]) {
      const bytes = output(2 * HALF + extra);
      const gap = Buffer.from(`\n[${extra} bytes left out]\n`);
      const wanted = Buffer.concat([bytes.subarray(0, HALF), gap, bytes.subarray(-HALF)]);
      expect(logged(bytes, chunkSize).equals(wanted), `${extra} bytes more`).to.equal(true);
    }
  });

  it("names no file when the disk refuses it", () => {
    writeFileSync(join(folder, "file"), "");
    const log = new CappedLog(join(folder, "file", "log"));
    log.write(output(5));
    expect(log.close()).to.equal(undefined);
  });
});
