import { defer } from "rxjs";
import { land } from "../../src/land/land.js";
import { FIXABLE } from "../../src/task/landing.js";
import { fromProcedure } from "../../src/task/procedure.js";
import { idsOf } from "../../src/task/steps.js";
import { exits, fakeRun } from "./fake-run.js";

// A tree here is the ids of the steps that it holds, joined by commas.

const idsIn = ({ tree }) => tree.split(",").filter(Boolean);

export const stepOf = (id, conversation = id, fields = {}) => ({ id, conversation, ...fields });

/** A completed conversation with one step, named like itself, on top of the steps of the units that it is `after`. */
export const unit = (name, { after = [], ...fields } = {}) => ({
  conversation: name,
  id: name,
  name,
  label: name,
  tasks: [name],
  status: "completed",
  hasEnded: true,
  fixes: [],
  after: after.map(({ conversation }) => conversation),
  steps: [...new Set(after.flatMap(({ steps }) => steps)), stepOf(name)],
  suspects: [],
  prefix: "",
  ...fields,
  suspicion: fields.suspects && "It is suspect.",
  verify: fields.verify && [fields.verify].flat(),
  ownChecks: fields.hasSharedCheck ? [] : [fields.verify ?? []].flat(),
});

/**
 * Runs a landing. `passes(ids, script)` is the shell, and `conflicts(ids, name)` is git. `fix(unit)` gives the
 * conversation's new fields, or nothing if its follow-up fails. `writes` are the site's answers, then true.
 */
export async function landed(
  units,
  {
    passes = () => true,
    conflicts = () => false,
    fix = () => undefined,
    output = undefined,
    writes = [],
    options = { verify: "test" },
    past = [],
    start = [],
    kept = [],
    ...plan
  } = {},
) {
  const now = new Map(units.map((unit) => [unit.conversation, unit]));
  const seen = { checks: [], story: [], fixes: [], target: start };
  const onBranch = plan.branch && { branch: plan.branch, base: "main", checks: kept, setups: [] };
  const fixing = [];
  let checkedOut;
  const site = {
    async *recover() {},
    waitsFor: () => (fixing.length > 0 ? {} : undefined),
    restoreDropped: async () => false,
    caughtUp: async () => undefined,
    units: async () => [...now.values()],
    async target() {
      const tree = seen.target.join();
      return { tree, commit: `target:${tree}`, userCommit: "user", userBranch: "main", prefix: "", onBranch };
    },
    // eslint-disable-next-line require-yield -- a project without hooks
    async *putToHooks(_target, _onto, layer) {
      return layer;
    },
    behind: async () => undefined,
    async apply(_, onto, { name }, steps) {
      if (conflicts(idsIn(onto), name, steps))
        return { code: "conflict", cause: "It conflicts in f.", paths: ["f"], ...FIXABLE };
      const tree = [...new Set([...idsIn(onto), ...idsOf(steps)])].join();
      return { tree, commit: `layer:${tree}` };
    },
    async checkOut(version) {
      checkedOut = idsIn(version);
      return { path: "/landing" };
    },
    changedPaths: async (from, to) => idsIn(to).filter((id) => !idsIn(from).includes(id)),
    untrackedUnder: async () => [],
    linksBack: async () => [],
    async *write(_, layers, passed) {
      if (writes.shift() === false) return false;
      const names = layers.flatMap(({ folded, unit }) => [...folded, unit]).map(({ name }) => name);
      seen.story.push(`write ${names}`);
      seen.target = idsIn(layers.at(-1));
      if (onBranch) onBranch.checks = passed.checks;
      for (const one of now.values())
        now.set(one.conversation, { ...one, steps: one.steps.filter(({ id }) => !seen.target.includes(id)) });
      yield { type: "landed", tasks: names.map((name) => ({ task_id: name, name })) };
      return true;
    },
  };
  const landing = { tasks: [...now.keys()], fixes: false, accept: [], isDryRun: false, ...plan };
  const run = fakeRun({
    options,
    spec: { kind: "landing", landing },
    past,
    plan: landing,
    site,
    shell: [
      (_, script) =>
        defer(() => {
          seen.checks.push({ script, ids: checkedOut });
          return exits(passes(checkedOut, script, run) ? 0 : 1, {
            output:
              (typeof output === "function" ? output(checkedOut) : output) ?? `${script} on ${checkedOut}`,
          });
        }),
    ],
    async startFix(asked) {
      const { id, hold } = asked;
      seen.story.push(`fix ${id}`);
      seen.fixes.push(asked);
      fixing.push(id);
      now.set(id, {
        ...now.get(id),
        status: "running",
        hasEnded: false,
        fixes: [...now.get(id).fixes, hold],
      });
    },
  });
  run.history = { ...run.history, state: () => ({ spec: { options: {} } }) };
  // A round for the work as it is, and another whenever a fix has ended.
  for (;;) {
    await fromProcedure(land(run)).forEach((event) => run.emit(event));
    const id = fixing.shift();
    if (!id) break;
    const fields = await fix(now.get(id), run);
    const outcome = fields ? { status: "completed", ...fields } : { status: "failed", problem: "no luck" };
    now.set(id, { ...now.get(id), hasEnded: true, ...outcome });
    seen.story.push(`end ${id}`);
    if (run.task.state.ending) break;
  }
  const { state } = run.task;
  return {
    ...seen,
    state,
    error: state.ending?.error,
    landed: (state.landed ?? []).map(({ name }) => name),
    held: Object.fromEntries((state.held ?? []).map(({ name, code }) => [name, code])),
  };
}
