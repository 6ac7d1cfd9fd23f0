import { oneLine } from "../../system/text.js";
import { MESSAGE_LENGTH } from "./test-run.js";

/** Lines that only say that something failed, or that frame what does say why. */
const NOISE = [
  /^npm (ERR!|error|warn|WARN|notice)($| (code|errno|path|syscall|command|workspace|location|Lifecycle|A complete log|Log files|To see a list)| {2})/,
  /^(> |\$ |at |TAP version|1\.\.\d|# (tests|suites|pass|fail|cancelled|skipped|todo|duration_ms|Subtest)|ℹ |Node\.js v)/,
  /^(FAIL|PASS)($|\t| +\[| \S+ \[)|^ok\b|^[✓✔]|^exit status \d|^Traceback |^info Visit|^Warning\b|^warning\b/,
  /ELIFECYCLE|ERR_PNPM_RECURSIVE_RUN|^error Command failed|^make(\[\d+\])?: \*\*\* \[|^error: (could not compile|(doc)?test failed|\d+ targets? failed)/,
  /^(throw |error: ('test failed'|'\d+ subtests? failed')$|(duration_ms|failureType|exitCode|signal|code|type|location|stack): )/,
  /^[^\p{L}\d]*$|^The end of the output:$|^● Console$|^note: /u,
];

/** The surest signs first. */
const CAUSES = [
  /command not found|: not found$|is not recognized as an internal|Missing script|No rule to make target/i,
  /\berror TS\d+:|^error(\[E\d+\])?:( |$)|^\S+:\d+(:\d+)?: (fatal )?error\b|^\S+\.go:\d+:\d+: |^\S+:\d+:\d+: [A-Z]+\d+ /,
  /^\S+ \d+:\d+ +error /,
  /^(E +|Uncaught )?[\w.]*(Error|Exception)( \[\w+\])?: |^panic: |panicked at |^E {3}|Cannot find (module|package)/,
  /^\S+_test\.go:\d+: |^not ok\b|^--- FAIL|^FAILED |^[✖✕×●] /,
  /\b(error|ERR|fatal|cannot|could not|denied|no such file|not found)\b/i,
  /\bfail(s|ed|ure|ing)?\b/i,
];

/** The one line that says why a command failed. Empty if the output is empty. */
export function causeIn(output: string): string {
  const all = output.split("\n").map((line) => line.slice(0, 1000).trimEnd());
  let [file, isTraceback, raised] = ["", false, ""];
  const lines = all.flatMap((line) => {
    const text = line.trim();
    // Python's last traceback ends in the cause, whatever its class is called.
    if (isTraceback && /^\S/.test(line)) [raised, isTraceback] = [text, false];
    if (line.startsWith("Traceback (most")) isTraceback = true;
    if (isTraceback || NOISE.some((noise) => noise.test(text))) return [];
    // eslint names a file once, above its problems.
    if (/^\d+:\d+ +error /.test(text)) return [`${file} ${text}`];
    if (/^\S+\.\w+$/.test(line)) file = line;
    // TAP's error is in the lines below its key.
    if (/^error: \|-?$/.test(text)) return ["error:"];
    return [text.replace(/^(# |npm (ERR!|error) )/, "")];
  });
  const index =
    CAUSES.map((cause) => lines.findIndex((line) => cause.test(line))).find((at) => at >= 0) ?? -1;
  let cause = lines.at(index) ?? "";
  for (const next of index < 0 ? [] : lines.slice(index + 1, index + 3))
    if (cause.endsWith(":")) cause += ` ${next}`;
  cause = cause.replace(/^(E +|error: )/, "");
  // Node names the place of a syntax error some lines above it.
  const place = cause.startsWith("SyntaxError") && /[\w.-]+\.[cm]?[jt]sx?:\d+$/m.exec(all.join("\n"))?.[0];
  if (place) cause = `${place}: ${cause}`;
  return oneLine(
    raised || cause || (output.trim() && "The command failed without saying why."),
    MESSAGE_LENGTH,
  );
}
