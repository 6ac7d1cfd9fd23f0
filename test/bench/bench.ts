// npm run bench [-- name...]: prints a Markdown table. Linux only, since it reads /proc.
import { cpus, totalmem } from "node:os";
import { installTarball, packTarball } from "../support/package.js";
import { build, CLI_VERSION, scratchFolder } from "../support/programs.js";
import { World } from "../support/world.js";
import { longNight, night } from "./night.js";
import { proof } from "./proof.js";
import { replay } from "./replay/replay.js";
import { reuse } from "./reuse.js";
import { disk, result } from "./sizes.js";
import { commands, context, start, stored } from "./starting.js";
import { intake, latency, line, memory } from "./streams.js";
import { batch, sandboxed, task, worktree } from "./tasks.js";

const PARTS = {
  night,
  "long-night": longNight,
  start,
  commands,
  task,
  sandboxed,
  batch,
  intake,
  line,
  latency,
  memory,
  result,
  disk,
  stored,
  worktree,
  reuse,
  context,
  proof,
};

const wanted = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const isReplay = wanted[0] === "replay" && wanted.length > 1;
const unknown = !isReplay && wanted.find((name) => !(name in PARTS));
if (unknown)
  throw new Error(
    `There is no part "${unknown}". Give some of ${Object.keys(PARTS).join(", ")}, or replay REPOSITORY [RANGE].`,
  );

async function printParts(entry) {
  console.log("| Work | Medians | Result | Goal | Met |\n| --- | --- | --- | --- | --- |");
  for (const name of wanted) {
    const world = await World.create({ entry });
    try {
      for (const { work, figures, result, goal, isMet } of await PARTS[name](world))
        console.log(`| ${work} | ${figures} | ${result} | ${goal} | ${isMet ? "yes" : "**no**"} |`);
    } finally {
      await world.destroy();
    }
  }
}

build();
const entry = installTarball(packTarball(), scratchFolder("installed"));
console.log(
  `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB; Node ${process.version}; Claude CLI ${CLI_VERSION} with a scripted model\n`,
);
await (isReplay ? replay(entry, ...wanted.slice(1)) : printParts(entry));
