import { expect } from "chai";
import { once } from "node:events";
import { createServer } from "node:net";
import { PortBlocks } from "../../src/system/port-blocks.js";

describe("port blocks", () => {
  it("do not overlap, even when taken at once", async () => {
    const blocks = new PortBlocks();
    const firsts = await Promise.all(Array.from({ length: 5 }, () => blocks.take()));
    expect(new Set(firsts.map((first) => Math.floor(first / 10))).size).to.equal(5);
  });

  it("skip a block in which any port is busy", async () => {
    const first = await new PortBlocks(600).take();
    const server = createServer().listen(first + 9, "127.0.0.1");
    await once(server, "listening");
    try {
      expect(await new PortBlocks((first - 20_000) / 10).take()).to.be.above(first + 9);
    } finally {
      server.close();
    }
  });
});
