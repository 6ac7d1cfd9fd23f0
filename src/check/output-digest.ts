import { clip, clipStart } from "../system/text.js";

/** This much of a check's output goes to the caller and to a retry. */
const OUTPUT_LENGTH = 4000;
// Runners put their summary last.
const TAIL_LENGTH = 1000;
const LINES_OF_A_FAILURE = 25;
const LINE_LENGTH = 300;

const TEST_FAILURE =
  /^\s*(not ok\b(?!.*# *TODO)|[✖✗×●] |\d+\) \S|(--- )?FAIL(ED)?\b|_{3,} .* _{3,}$|E {2,}\S|---- .* stdout ----)|panicked at /;
const OTHER_FAILURE = /\w*(Error|Exception)\b.*:|\berror(\[\w+\]| TS\d+)?:|^ERROR\b|^Traceback /;
const PASSING = /^\s*(ok\b|[✓✔] |# Subtest|--- PASS|=== RUN|PASS\b|test .* \.\.\. ok$)/;
// A stack's frames in the runner itself say nothing of the failure.
const RUNNER_FRAME = /\(?node:(internal|async_hooks)\b/;

/** The part of a long output that says what failed, a line at a time and in bounded memory. */
export class OutputDigest {
  private readonly found = { tests: "", others: "" };
  private current: { kind: "tests" | "others"; linesLeft: number } | undefined;
  private tail = "";
  private length = 0;

  add(line: string): void {
    this.length += line.length + 1;
    this.tail += `${line.slice(-OUTPUT_LENGTH)}\n`;
    if (this.tail.length > 4 * OUTPUT_LENGTH) this.tail = this.tail.slice(-2 * OUTPUT_LENGTH);
    const head = clip(line, LINE_LENGTH);
    if (TEST_FAILURE.test(head)) this.current = { kind: "tests", linesLeft: LINES_OF_A_FAILURE };
    else if (PASSING.test(head)) this.current = undefined;
    else if (!this.current && OTHER_FAILURE.test(head))
      this.current = { kind: "others", linesLeft: LINES_OF_A_FAILURE / 5 };
    if (!this.current || RUNNER_FRAME.test(head)) return;
    if (this.found[this.current.kind].length < OUTPUT_LENGTH) this.found[this.current.kind] += `${head}\n`;
    if (--this.current.linesLeft === 0) this.current = undefined;
  }

  /** All of a short output. Of a long one that failed, the failing parts and then the end. */
  text(hasFailed: boolean): string {
    const failures =
      hasFailed && this.length > OUTPUT_LENGTH
        ? clip((this.found.tests + this.found.others).trim(), OUTPUT_LENGTH - TAIL_LENGTH)
        : "";
    const lead = failures && `${failures}\n\nThe end of the output:\n`;
    return lead + clipStart(this.tail.trim(), OUTPUT_LENGTH - lead.length);
  }
}

/** A failed check's output where there is little room: from its first failure on, or else its end. */
export function gistOf(output: string, length: number): string {
  if (output.length <= length) return output;
  const lines = output.split("\n");
  const first = [TEST_FAILURE, OTHER_FAILURE]
    .map((pattern) => lines.findIndex((line) => pattern.test(clip(line, LINE_LENGTH))))
    .find((at) => at >= 0);
  return first === undefined ? clipStart(output, length) : clip(lines.slice(first).join("\n"), length);
}
