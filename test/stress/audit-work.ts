import { readdirSync } from "node:fs";
import { BRANCH, BREAKAGE } from "./planner.js";

async function patchOf(agent, task_id) {
  let patch = "";
  for (let page = { next_offset: 0 }; page.next_offset !== undefined; patch += page.patch ?? "")
    page = await agent.call("get_task_diff", { task_id, offset: page.next_offset });
  return patch;
}

/** Every line that the user saved is in their files, and every subagent's work is where the orchestrator says. */
export async function auditWork({ world, marks, faults, tally }, user, agent, listed) {
  const content = user.content();
  for (const line of user.saved) if (!content.includes(line)) faults.push(`the user's ${line} is lost`);

  const ofBranch = (command) => world.sh(`! git rev-parse -q --verify ${BRANCH} || ${command}`, user.cwd);
  const landed = ofBranch(`git grep -h "" ${BRANCH}`);
  const added = ofBranch(`git log -p ${BRANCH} --not main`);
  tally["works on the branch"] += landed.match(/^work-/gm)?.length ?? 0;
  if (/^\+user-/m.test(added)) faults.push(`the user's uncommitted lines are on ${BRANCH}`);
  if (new RegExp(`^\\+.*${BREAKAGE}`, "m").test(added)) faults.push(`${BRANCH} fails its check`);

  const ours = [...listed.values()].filter(({ project }) => project === user.cwd);
  for (const name of readdirSync(marks)) {
    const conversation = ours.filter((task) => task.name === name);
    const work = `${name}.`;
    if (conversation.length === 0) continue;
    tally["works found"]++;
    if (content.includes(work) || landed.includes(work)) continue;
    const patches = await Promise.all(conversation.map(({ task_id }) => patchOf(agent, task_id)));
    if (!patches.join("").includes(work)) faults.push(`the work of ${name} is lost`);
    else if (!conversation.some(({ unmerged }) => unmerged))
      faults.push(`the work of ${name} counts as merged, and is nowhere: ${JSON.stringify(conversation)}`);
  }
}

/** The real CLI's tasks cost what the model served. One that says `unpriced` may lack its last request. */
export function auditCosts({ world, faults, tally, price }, project, listed) {
  const tasks = [...listed.values()].filter((task) => task.project === project);
  const counted = Math.round(tasks.reduce((sum, { cost_usd = 0 }) => sum + cost_usd, 0) / price);
  const unpriced = tasks.filter((task) => task.unpriced).length;
  const { served } = world.model;
  Object.assign(tally, { "requests served": served, counted, "unpriced tasks": unpriced });
  if (counted > served || served - counted > unpriced)
    faults.push(`${counted} of ${served} requests are counted, with ${unpriced} tasks unpriced`);
}
