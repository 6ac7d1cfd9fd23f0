import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { PROJECT_FILE } from "../../daemon/settings/project-file.js";
import { realPath } from "../../system/disk.js";
import { Refusal } from "../../system/failure.js";
import { statOf } from "../../system/git/raw-path.js";
import { enclosingRoot } from "../../system/git/repository.js";
import { EXIT, withSession } from "../command.js";
import { exitCodeOfFindings, printFindings } from "../finding.js";
import { propose } from "./propose.js";
import { settle } from "./settle.js";
import { confirm } from "../project.js";
import { leftOutCheck, sandboxCheck } from "../sandbox-checks.js";
import { out, safe } from "../terminal.js";

/** Proposes a project file for the current directory and, if the user agrees, writes and tries it. */
export async function setUp(yes?: boolean): Promise<"ready" | "faulty" | "declined"> {
  const here = realPath(process.cwd());
  const root = enclosingRoot(here) ?? here;
  const path = join(root, PROJECT_FILE);
  if (statOf(path))
    throw new Refusal(
      "invalid_state",
      `${path} exists, and is left as it is. \`claude-orchestrator doctor --trial\` tries it; move it away for a new proposal.`,
    );
  const proposal = await propose(root);
  const { kinds, files, notes, checks, leftOut } = proposal;
  out.line(safe(kinds.length > 0 ? `Found ${kinds.join(", ")}.` : "Found no build tool that init knows."));
  for (const [name, text] of files) {
    out.line(`\n${safe(join(root, name))}`, "bold");
    out.line(safe(text));
  }
  out.lines(checks.map(({ command, source }) => safe(`${command}  (from ${source})`)));
  if (leftOut.length > 0) out.lines(["Left out of verify:", ...leftOut.map((line) => `  ${safe(line)}`)]);
  out.lines(notes.map(safe), "yellow");
  const sandbox = { name: "sandbox", ...(await sandboxCheck()) };
  const shown = sandbox.level === "ok" ? { name: "left out", ...leftOutCheck() } : sandbox;
  if (shown.level !== "ok") printFindings([shown]);
  out.line(
    "The trial runs these commands. If they fail in the sandbox, it also runs them outside, to find the cause.",
  );
  if (!(await confirm("Write this, trust it, and try it?", yes))) return "declined";

  let isSound = false;
  await withSession(async (session) => {
    for (const [name, text] of files) writeFileSync(join(root, name), text, { flag: "wx" });
    out.line(`Wrote it; commit it for your team. Trusting and trying it, with no model…`);
    const findings = await settle(session, path, proposal);
    printFindings(findings);
    isSound = exitCodeOfFindings(findings) === EXIT.ok;
  });
  return isSound ? "ready" : "faulty";
}
