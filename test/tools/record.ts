// Makes fixtures/recordings again from the real CLI and the scripted model: npm run record
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bash, reject, say, usageLimit, use, write } from "../support/model.js";
import { CHECKOUT, CLI_VERSION } from "../support/programs.js";
import { World } from "../support/world.js";

const always = (step) => Array(20).fill(step);

const SCENES = {
  edits: ({ model, project }) => ({
    prompt: model.script([
      { thinking: "PRIVATE-MUSING ".repeat(40), ...bash("echo 你好 🐛") },
      write(`${project}/src/a.ts`, ""),
      bash("exit 3"),
      say("完成 🎉"),
    ]),
  }),
  nested: ({ model }) => ({
    prompt: model.script([
      use("Agent", {
        description: "look",
        prompt: model.script([bash("ls"), say("inner")]),
        run_in_background: false,
      }),
      say("outer"),
    ]),
  }),
  background: ({ model }) => ({
    prompt: model.script([bash("sleep 1", { run_in_background: true }), say("started"), say("finished")]),
  }),
  goal: ({ model }) => ({
    prompt: `/goal green ${model.script(
      [],
      [
        { ok: false, reason: "one fails" },
        { ok: true, reason: "green" },
      ],
    )}`,
  }),
  "logged-out": () => ({ prompt: "hello", env: { ANTHROPIC_API_KEY: undefined } }),
  "rate-limited": ({ model }) => ({
    prompt: model.script(always(reject(429, "rate_limit_error"))),
    env: { CLAUDE_CODE_MAX_RETRIES: "1" },
  }),
  "usage-limit": ({ model }) => ({
    prompt: model.script([usageLimit(Date.now() + 3600_000)]),
    env: World.subscription(),
  }),
  "unknown-model": ({ model }) => ({ prompt: model.script(always(reject(404, "not_found_error"))) }),
  "max-turns": ({ model }) => ({ prompt: model.script(always(bash("true"))), args: ["--max-turns", "1"] }),
  budget: ({ model }) => ({
    prompt: model.script(always(bash("true"))),
    args: ["--max-budget-usd", "0.001"],
  }),
  "unknown-session": () => ({ prompt: "hello", args: ["--resume", "00000000-0000-4000-8000-000000000000"] }),
};

const folder = join(CHECKOUT, "fixtures", "recordings");
mkdirSync(folder, { recursive: true });
for (const [name, scene] of Object.entries(SCENES)) {
  const world = await World.create();
  const { prompt, args = [], env } = scene(world);
  const input = `${JSON.stringify({ type: "user", message: { role: "user", content: prompt } })}\n`;
  const base = [
    "-p",
    "--verbose",
    "--input-format",
    "stream-json",
    "--output-format",
    "stream-json",
    "--dangerously-skip-permissions",
  ];
  const { stdout } = await world.launch(world.env.CLAUDE_ORCHESTRATOR_CLAUDE, [...base, ...args], {
    input,
    env,
  }).done;
  writeFileSync(
    join(folder, `${name}.ndjson`),
    stdout.replaceAll(world.root, "").replaceAll(world.root.replaceAll("/", "-"), ""),
  );
  await world.destroy();
  console.log(`recorded ${name} from Claude CLI ${CLI_VERSION}`);
}
