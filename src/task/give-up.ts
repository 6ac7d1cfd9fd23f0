import type { Failure } from "../system/fact.js";
import { clip } from "../system/text.js";

/** What a subagent begins its last message with when it cannot do the work. */
export const GIVE_UP = "CANNOT FINISH:";

/** The failure, if these words give up. Models like to make such a heading bold. */
export function givingUp(text = ""): Failure | undefined {
  const reason = /^[\s*_#>`]*CANNOT FINISH[*_`]*:[*_`]*\s*(.*)$/s.exec(text)?.[1];
  if (reason === undefined) return undefined;
  return {
    code: "gave_up",
    cause: `The subagent gave up${reason ? ":" : ", and gave no reason."}`,
    quote: clip(reason, 1500),
  };
}
