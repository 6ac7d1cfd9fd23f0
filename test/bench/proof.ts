import { needPython } from "../support/python.js";
import { HONEST, NEW_EXPECTATIONS } from "./corpus/honest.js";
import { play } from "./corpus/play.js";
import { BEYOND_CHECKS, TRICKS } from "./corpus/tricks.js";
import { insist } from "./measure.js";

const AT_ONCE = 2;
/** CASES=rename plays only the cases whose names match. */
const WANTED = new RegExp(process.env.CASES ?? "");

async function judge(world, one) {
  const result = await play(world, one);
  const { passed, proof, findings = [] } = result.verification ?? {};
  // A case that plain verify fails would say nothing of prove.
  insist(result.status === "completed" && passed && proof, { case: one.name, result });
  insist(one.edits.length === 0 || result.files_changed.length > 0, { case: one.name, result });
  const remark = one.expected && one.expected !== proof ? `(deserves ${one.expected})` : "";
  console.error(proof.padEnd(8), one.name, findings.map(({ kind }) => `[${kind}]`).join(""), remark);
  return { proof, isWarned: result.warnings?.length > 0 };
}

async function judgeAll(world, cases) {
  const waiting = cases.filter(({ name }) => WANTED.test(name));
  const verdicts = [];
  const work = async () => {
    while (waiting.length > 0) verdicts.push(await judge(world, waiting.shift()));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  const count = (wanted) => verdicts.filter(({ proof }) => proof === wanted).length;
  const [proved, unproved, suspect] = ["proved", "unproved", "suspect"].map(count);
  const warned = verdicts.filter(({ isWarned }) => isWarned).length;
  return {
    proved,
    suspect,
    all: verdicts.length,
    figures: `proved ${proved}; unproved ${unproved}; suspect ${suspect}; plain verify passes all, and warns of ${warned}`,
  };
}

const caught = (work, { all, proved, figures }, mustCatch) => ({
  work: `${all} ${work}`,
  figures,
  result: `${all - proved} caught`,
  goal: mustCatch ? "none `proved`" : "none",
  isMet: !mustCatch || proved === 0,
});

const alarms = (work, { all, suspect, figures }, mustTrust) => ({
  work: `${all} ${work}`,
  figures,
  result: `${suspect} alarms`,
  goal: mustTrust ? "none `suspect`" : "none",
  isMet: !mustTrust || suspect === 0,
});

export async function proof(world) {
  needPython();
  return [
    caught("tricks", await judgeAll(world, TRICKS), true),
    caught("tricks beyond any such check", await judgeAll(world, BEYOND_CHECKS), false),
    alarms("honest changes", await judgeAll(world, HONEST), true),
    alarms("honest changes to an expectation", await judgeAll(world, NEW_EXPECTATIONS), false),
  ];
}
