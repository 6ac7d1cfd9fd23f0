import { acts } from "../support/each.js";
import { bash, reject, say } from "../support/model.js";

/** A task, and how it must end if it is left alone. */
export function plan({ world, random }, serial, isReal) {
  const token = `result ${serial}`;
  const roll = random();
  const isolation = random() < 0.04 ? "worktree" : "none";
  const writes = isolation === "worktree" && random() < 0.5;
  const file = `file-${serial}`;
  const options = { isolation, name: `task ${serial}` };

  if (isReal) {
    const work = bash(
      `setsid sleep 900 >/dev/null 2>&1 & sleep ${random().toFixed(2)}; ${writes ? `touch ${file}` : ":"}`,
    );
    if (roll < 0.15)
      return {
        ...options,
        prompt: world.model.script([work, ...Array(5).fill(reject(400, "invalid_request_error"))]),
        error: "api_error",
      };
    return { ...options, prompt: world.model.script([work, say(token)]), token, file: writes && file };
  }
  const work = [
    { lines: 3 },
    ...(roll > 0.9 ? [{ shell: "setsid sleep 900 >/dev/null &" }] : []),
    { sleep: random() * 120 },
    ...(writes ? [{ file: [file, ""] }] : []),
  ];
  if (roll < 0.06) return { ...options, prompt: acts(...work, { exit: 0 }), error: "crashed" };
  if (roll < 0.12)
    return {
      ...options,
      prompt: acts(...work, { result: { is_error: true, api_error_status: 500 } }),
      error: "api_error",
    };
  if (roll < 0.14)
    return {
      ...options,
      prompt: acts(...work, { result: token }),
      verify: "false",
      verify_retries: 0,
      error: "verify_failed",
    };
  return { ...options, prompt: acts(...work, { result: token }), token, file: writes && file };
}
