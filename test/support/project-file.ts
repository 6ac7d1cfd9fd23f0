import { expect } from "chai";
import { world } from "./each.js";

export const FILE = ".claude-orchestrator.json";

export const writeDefaults = (defaults) => world.write(FILE, JSON.stringify({ defaults }, null, 2));

export async function trust() {
  const { code, stdout, stderr } = await world.cli(["trust", "--yes"]);
  expect(code, stderr).to.equal(0);
  return stdout;
}

export function trusted(defaults) {
  writeDefaults(defaults);
  return trust();
}

/** A shell command that adds a line to a list outside the project, and the list so far. */
export const note = (list, words = "$PWD") => `echo "${words}" >> ${world.root}/${list}.list`;
export const noted = (list) => world.read(`${world.root}/${list}.list`)?.trimEnd().split("\n") ?? [];
