import * as z from "zod";
import { globList, oneGlob } from "../system/globs.js";

/** From strictest to freest. */
export const PERMISSIONS = ["read_only", "ask", "sandboxed", "full"] as const;
export type Permission = (typeof PERMISSIONS)[number];

export const stricter = (a: Permission, b: Permission): Permission =>
  PERMISSIONS.indexOf(a) <= PERMISSIONS.indexOf(b) ? a : b;

// Linux caps one argument of a command at 128 KiB.
const ARGUMENT_BYTES = 100_000;
const fitsArgument = (text: string): boolean => Buffer.byteLength(text) <= ARGUMENT_BYTES;
const TOO_LONG = "is longer than the limit of 100,000 bytes";

const argument = z
  .string()
  .refine(fitsArgument, TOO_LONG)
  .refine((text) => !text.includes("\0"), "holds a NUL character");
export const shellScript = argument;
const filled = argument.refine((text) => text.trim() !== "", "is empty");
const toolRule = filled.refine(
  (rule) => /^[A-Za-z][\w.*-]*(\(.+\))?$/s.test(rule),
  "is not a tool name or a rule such as Bash(npm test:*)",
);

export const taskOptions = z
  .strictObject({
    name: filled
      .refine((name) => name.length <= 100, "is longer than 100 characters")
      .describe("Label for lists and for `after`"),
    system_prompt: z.string().refine(fitsArgument, TOO_LONG).describe("Added to the CLI's own"),
    model: filled.describe("sonnet, opus, haiku or a full name"),
    fallback_model: filled.describe("Used while the model is overloaded"),
    effort: z.enum(["low", "medium", "high", "xhigh", "max"]).describe("How hard the model thinks"),
    max_turns: z.int().positive().describe("Fails after this many model turns"),
    max_budget_usd: z.number().positive().describe("Fails at this cost, retries and fixes included"),
    api_retries: z.int().min(0).max(100).describe("Tries after the API fails, with growing waits. Default 6"),
    working_directory: filled.describe("Default: the project root"),
    allowed_tools: z
      .array(toolRule)
      .describe("The only tools it may use: names, or rules such as Bash(npm test:*). [] is none"),
    timeout_seconds: z.number().positive().describe("Fails after this much running time"),
    isolation: z
      .enum(["none", "worktree"])
      .describe("worktree: its own copy of the repo, with uncommitted files, to merge or land"),
    base: filled.describe(
      'What a worktree starts from: a git revision, or "dispatch" for the files as they are now. Default: as they are when it starts',
    ),
    setup: argument.describe("Shell command run first in a new worktree, such as npm ci"),
    setup_inputs: globList.describe("Globs of the files that setup reads. It is reused until they change"),
    verify: z
      .union([argument, z.array(argument).refine((list) => list.length <= 20, "has more than 20 commands")])
      .describe("Shell commands run afterwards; each must exit 0"),
    verify_retries: z.int().min(0).describe("Times a failed verify goes back to the subagent. Default 2"),
    protect: globList.describe("Globs of files that must end as they began, such as test/**"),
    prove: z.boolean().describe("With verify in a worktree: find out what a pass is worth"),
    test_files: globList.describe("Globs of the tests, for prove. Default: detected"),
    test_report: oneGlob.describe("Glob of the JUnit XML that verify writes"),
    may_change_tests: z.boolean().describe("It is meant to change what tests expect"),
    after: z
      .array(filled)
      .describe(
        "Ids, or names in this batch, to complete first; it gets their results and, if isolated, changes",
      ),
    permission: z
      .enum(PERMISSIONS)
      .describe(
        "sandboxed (default): no prompts, confined to its folder. full: no prompts, no limits. ask: edits in its directory, the rest needs an answer. read_only: changes nothing",
      ),
    output_schema: z
      .record(z.string(), z.unknown())
      .refine((schema) => fitsArgument(JSON.stringify(schema)), TOO_LONG)
      .describe("JSON Schema (an object) of structured_output"),
  })
  .partial();

export const GLOB_OPTIONS = ["protect", "test_files", "setup_inputs"] as const;

export type TaskOptions = z.infer<typeof taskOptions>;

/** The commands of a `verify` or `setup`. An empty one is none. */
export const commandsIn = (option: string | string[] = []): string[] =>
  [option].flat().filter((command) => command.trim() !== "");
