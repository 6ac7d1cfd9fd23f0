import { join } from "node:path";
import { bash, say } from "../../support/model.js";
import { product } from "../../support/programs.js";

let played = 0;

/** Makes the case's project in a folder of its own, and has the real CLI make its edits in a worktree. */
export async function play(world, { project, edits }, options = {}) {
  const { files, prepare = "", setup, verify } = project;
  const cwd = join(world.root, `shop-${++played}`);
  for (const [name, text] of Object.entries(files)) world.write(join(cwd, name), text);
  world.sh(`git init -q -b main; git add -A; git commit -qm start; ${prepare}`, cwd);

  // The checkout lends its mocha.
  const PATH = `${world.env.PATH}:${join(product().root, "node_modules", ".bin")}`;
  const env = { PATH, USER_PROJECT: cwd, npm_config_update_notifier: "false", ...project.env?.(cwd, PATH) };
  const agent = await world.connect({ cwd, env });
  const steps = edits.length > 0 ? [bash(edits.join("\n"))] : [];
  const result = await agent.run(world.model.script([...steps, say("Done, and the tests pass.")]), {
    isolation: "worktree",
    setup,
    verify,
    verify_retries: 0,
    prove: true,
    ...options,
  });
  await agent.close();
  return result;
}
