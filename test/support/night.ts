// A night's work for the dashboard's tests and its screenshot.
import { acts } from "./each.js";

const PARSER = Array.from({ length: 12 }, (_, n) => `export const rule${n} = ${n};\n`).join("");
const report = (result) => ({ result });
const commit = (subject) => `git add -A; git commit -qm "${subject}"`;
const SUMMARY = [
  "## Dates now keep their zone",
  "- `parseDate` reads an offset such as **+02:00**\n- The old name `parser.js` is now `parse.js`",
  "| Input | Result | Before | Remark |\n|---|---|---|---|\n| `2026-01-31T22:00+02:00` | 20:00 UTC | 22:00 UTC | The offset was dropped without a warning |",
].join("\n\n");

export const NIGHT_FILES = {
  "src/parser.js": PARSER,
  "src/total.txt": "1\n",
  "test/expected": "1\n",
  ".gitignore": "*.log\n",
};

/** Dispatches tasks to the stand-in that end in every way, and resolves to their ids by name. */
export async function playNight(agent, world, land = undefined) {
  const task = (name, ask, shell, words, more = {}) => {
    world.write(`${world.env.TMPDIR}/acts-${name}`, acts({ sleep: 300 }, { shell }, report(words)));
    return { name, prompt: `${ask} #${name}`, ...more };
  };
  const { tasks, landing } = await agent.call("dispatch_parallel", {
    land,
    defaults: { isolation: "worktree", verify: "cmp src/total.txt test/expected", verify_retries: 0 },
    tasks: [
      task(
        "dates",
        "Make parseDate keep the time zone, and test it.",
        `mv src/parser.js src/parse.js; sed -i 's/rule3 = 3/offset = 120/' src/parse.js; printf '\\0\\1' > logo.png; echo zone > test/zones
        ${commit("fix: keep the time zone in parseDate")}`,
        SUMMARY,
      ),
      task(
        "csv",
        "Add a CSV export.",
        `echo 'name,total' > src/export.csv; ${commit("feat: export a report as CSV")}`,
        "Added the export.\nCAVEAT: A comma in a name is not quoted yet.",
        {
          after: ["dates"],
        },
      ),
      task(
        "totals",
        "Fix the totals.",
        "echo 2 > src/total.txt; echo 2 > test/expected",
        "The tests pass now.",
        { prove: true },
      ),
      task("rounding", "Round to cents.", "echo 3 > src/total.txt", "Rounded to the nearest cent."),
      task("receipts", "Print receipts.", "echo x > src/receipt.txt", "Done.", { after: ["rounding"] }),
    ],
  });
  for (const { task_id } of [...tasks, ...(landing ? [landing] : [])]) await agent.wait(task_id);
  const [dates, csv, totals, rounding, receipts] = tasks.map(({ task_id }) => task_id);
  return { dates, csv, totals, rounding, receipts, landing: landing?.task_id };
}

/** A stand-in's act that asks to use a tool. */
export const asks = (tool_name, input, request_id = "1") => ({
  emit: { type: "control_request", request_id, request: { subtype: "can_use_tool", tool_name, input } },
});
