import { readdirSync } from "node:fs";
import { BRANCH, BREAKAGE } from "./planner.js";
import { PERSON } from "./user.js";

async function patchOf(agent, task_id) {
  let patch = "";
  for (let page = { next_offset: 0 }; page.next_offset !== undefined; patch += page.patch ?? "")
    page = await agent.call("get_task_diff", { task_id, offset: page.next_offset });
  return patch;
}

/** Each tip that we wrote passes the check, and our commits add no work twice and none of the user's lines. */
function auditTips({ world, faults, tally }, user) {
  const git = (command) => world.sh(`git ${command} || test $? = 1`, user.cwd);
  const tips = user.reflog().flatMap((line) => (line.includes(PERSON) ? [] : line.split(" ")[1]));
  tally["tips written"] += tips.length;
  for (const tip of tips) {
    if (git(`grep -l ${BREAKAGE} ${tip} -- 'work-*'`)) faults.push(`the tip ${tip} fails its check`);
    const added = git(`log -p --author=user@localhost --committer=user@localhost ${tip}`);
    const works = added.match(/^\+work-\d+\./gm) ?? [];
    if (new Set(works).size < works.length) faults.push(`the tip ${tip} has work twice: ${works}`);
    if (/^\+user-/m.test(added)) faults.push(`the user's uncommitted lines are in the tip ${tip}`);
  }
}

/** Every line that the user saved is in their files, and every subagent's work is where the orchestrator says. */
export async function auditWork(run, user, agent, listed) {
  const { world, marks, faults, tally } = run;
  const content = user.content();
  for (const line of user.saved) if (!content.includes(line)) faults.push(`the user's ${line} is lost`);

  const ofBranch = (command) => world.sh(`! git rev-parse -q --verify ${BRANCH} || ${command}`, user.cwd);
  const landed = ofBranch(`git grep -h "" ${BRANCH}`);
  tally["works on the branch"] += landed.match(/^work-/gm)?.length ?? 0;
  auditTips(run, user);
  const committed = world.sh("git log -m -p $(git reflog --format=%H main)", user.cwd);
  const rows = [];
  for (let page = { next_offset: 0 }; page.next_offset !== undefined; rows.push(...page.tasks))
    page = await agent.call("get_report", { all_projects: true, offset: page.next_offset });

  const ours = [...listed.values()].filter(({ project }) => project === user.cwd);
  for (const name of readdirSync(marks)) {
    const conversation = ours.filter((task) => task.name === name);
    const work = `${name}.`;
    if (conversation.length === 0) continue;
    tally["works found"]++;
    const seen = world.read(`${marks}/${name}`).match(/^user-\d+\./gm) ?? [];
    if (seen.some((line) => !committed.includes(line)))
      faults.push(`${name} started with the user's uncommitted lines`);
    const why = rows.find((row) => row.name === name)?.why ?? "";
    const isDropped = why.includes("no longer on the branch");
    if (landed.includes(work) ? isDropped : why.includes("is on the branch"))
      faults.push(`git does not agree with the report on ${name}: ${why}`);
    tally["works dropped"] += Number(isDropped);
    if (content.includes(work) || landed.includes(work) || isDropped) continue;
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
