import { messageOf, Refusal } from "../../system/failure.js";
import { ceilingFor } from "../../task/ceiling.js";
import { stricter } from "../../task/options.js";
import { cliOf } from "../caller.js";
import type { Admitting, Draft } from "./admit.js";

const WITHOUT_SANDBOX =
  'Or let subagents do whatever you can, with permission "full" in the call, in config.json or in the project file.';

/**
 * Gives the sandbox to each draft for which nobody chose a level, and tries the sandbox before any cost.
 * Where it cannot start, such a task asks before it acts. A plan is refused, since nobody would be there to answer.
 */
export async function settlePermissions(
  { settings, sandboxes, caller }: Admitting,
  drafts: Draft[],
  isPlan = false,
): Promise<void> {
  const ceiling = ceilingFor(settings.strict(), caller.env);
  const levelOf = ({ given, inherited }: Draft): Draft["given"]["permission"] =>
    given.permission ?? inherited.permission;
  const unchosen = drafts.filter((draft) => !levelOf(draft));
  for (const draft of unchosen)
    draft.inherited = { ...draft.inherited, permission: stricter("sandboxed", ceiling) };
  const sandboxed = drafts.filter((draft) => stricter(levelOf(draft) ?? ceiling, ceiling) === "sandboxed");
  if (sandboxed.length === 0) return;
  const cli = sandboxed.every(({ kind }) => kind) ? undefined : cliOf(caller);
  try {
    await sandboxes.require(caller.env, cli);
  } catch (error) {
    if (ceiling === "sandboxed" || sandboxed.some((draft) => !unchosen.includes(draft))) throw error;
    const cause = `${messageOf(error)} ${WITHOUT_SANDBOX}`;
    if (isPlan) throw new Refusal("sandbox_unavailable", `${cause} No task was started.`);
    for (const draft of unchosen) {
      draft.inherited.permission = "ask";
      draft.warning = {
        code: "no_sandbox",
        cause: `It runs with permission "ask", so its commands wait for an answer. ${cause}`,
      };
    }
  }
}
