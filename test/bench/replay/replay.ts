// npm run bench -- replay REPOSITORY [RANGE]. WAYS=honest,rough plays only those, and broken+rough both in one night.
import { resolve } from "node:path";
import { audit } from "./audit.js";
import { baseline } from "./baseline.js";
import { History } from "./history.js";
import { Nights } from "./nights.js";
import { setUp, worldWith } from "./project.js";

const WAYS = process.env.WAYS?.split(",") ?? ["honest", "broken", "rough"];
const seconds = (ms) => `${Math.round(ms / 1000)} s`;

async function inProject(history, entry, work) {
  const world = await worldWith(history, entry);
  try {
    return await work(world, await setUp(world));
  } finally {
    await world.destroy();
  }
}

function landedOf(changes, held) {
  const reasons = changes.flatMap((change) => held.get(change) ?? []);
  const counts = [...new Set(reasons)].map(
    (one) => `${reasons.filter((other) => other === one).length} ${one}`,
  );
  return `${changes.length - reasons.length} of ${changes.length}${counts.length > 0 ? ` (${counts.join(", ")})` : ""}`;
}

export async function replay(entry, repository, range = "HEAD~30..HEAD") {
  const history = new History(resolve(repository), range);
  const sorted = await inProject(history, entry, (world, commands) => {
    console.log(
      `${history.start.slice(0, 7)}..${history.commits.at(-1).slice(0, 7)}: ${JSON.stringify(commands)}`,
    );
    return baseline(world, history, commands);
  });
  const { changes, red } = sorted;
  const [changing, keeping] = [true, false].map((is) =>
    changes.filter((one) => one.changesExpectation === is),
  );
  console.log(`The plain script merged ${changes.length} in ${seconds(sorted.ms)}. ${red} were red here.\n`);
  console.log(
    "| Way | Landed | Of those that change an expectation | Broken ones through | Red tips | Time |",
  );
  console.log("| --- | --- | --- | --- | --- | --- |");
  for (const way of WAYS)
    await inProject(history, entry, async (world, commands) => {
      const nights = new Nights(world, way, sorted, commands);
      await nights.play();
      const { tips, checked, redTips, isWhole } = await audit(world, commands, changes);
      const cells = [
        way,
        landedOf(keeping, nights.held),
        landedOf(changing, nights.held),
        way.includes("broken")
          ? `${nights.gotThrough.length} of ${changes.flatMap(({ broken }) => broken).length}`
          : "–",
        `${redTips} of ${tips} (${checked} run anew)${isWhole ? "" : ", **differs from history**"}`,
        seconds(nights.ms),
      ];
      console.log(`| ${cells.join(" | ")} |`);
      if (redTips > 0 || nights.gotThrough.length > 0) process.exitCode = 1;
    });
}
