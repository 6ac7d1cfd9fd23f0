import { acts, world } from "./each.js";

// The check passes when the code says what the test expects.
export const FILES = { "code.txt": "1\n", "test/expected": "1\n" };
export const CHECK = "cmp code.txt test/expected";
export const REWRITE = "echo 2 > code.txt; echo 2 > test/expected; echo 2 > test/added";

export const doing = (shell) => acts({ shell }, { result: "done" });
export const proving = (options = {}) => ({ isolation: "worktree", prove: true, verify: CHECK, ...options });
export const shared = (name) => `${world.env.TMPDIR}/${name}`;
