import { asObject, asObjects, asText, asTexts, type Json } from "../../agent/json.js";
import { messageOf } from "../../system/failure.js";
import { splitScript, isPlain, NAMES_A_RELEASE, PUBLISHES } from "./commands.js";
import { textOf, type Found } from "./found.js";

/** One command or action of the project's CI. */
export interface Step {
  command: string;
  folder: string;
  file: string;
  /** Why it cannot be used as it is. */
  objection?: string;
  hasServices: boolean;
}

const GITLAB_FILE = ".gitlab-ci.yml";
const IN_A_RELEASE = "is in a workflow that publishes, deploys or pushes";

function stepsOf(script: string, folder: string, job: Omit<Step, "command" | "folder">): Step[] {
  const isProgram = /^\s*(if|for|while|case|pushd)\s|<</m.test(script);
  return splitScript(script, folder).map((step) => {
    const needsValues = `${step.folder} ${step.command}`.includes("$") && "needs values that only CI has";
    const isTangled = (isProgram || !isPlain(step.command)) && "is part of a longer shell command";
    return { ...job, ...step, objection: job.objection ?? (needsValues || isTangled || undefined) };
  });
}

const objecting = (steps: Step[], objection: string): Step[] => steps.map((step) => ({ ...step, objection }));

function gitHub(workflow: Json, file: string): Step[] {
  const folderOf = (owner: Json): string | undefined =>
    asText(asObject(asObject(owner["defaults"])["run"])["working-directory"]);
  const stepsIn = (job: Json): Json[] =>
    asObjects(job["steps"]).flatMap((step) => asObjects(step["parallel"] ?? [step]));
  const jobs = asObjects(Object.values(asObject(workflow["jobs"])));
  const actions = jobs.flatMap((job) => [job, ...stepsIn(job)]).map((one) => asText(one["uses"]) ?? "");
  const steps = jobs.flatMap((job) =>
    stepsIn(job).flatMap((step) => {
      const objection = [
        "uses" in step && "is an action, which runs only in CI",
        /^(windows|macos)/.test(asText(job["runs-on"]) ?? "") && "is for one operating system",
        [job, step].some((one) => one["continue-on-error"] === true) && "may fail in CI",
      ].find((reason) => reason !== false);
      const folder = asText(step["working-directory"]) ?? folderOf(job) ?? folderOf(workflow) ?? ".";
      const script = asText(step["run"]) ?? asText(step["uses"])?.replace(/@.*/, "") ?? "";
      return stepsOf(script, folder, { file, objection, hasServices: "services" in job });
    }),
  );
  const isRelease =
    NAMES_A_RELEASE.test(`${file} ${asText(workflow["name"])}`) ||
    actions.some((action) =>
      /(publish(?!.*test)|deploy|release|gh-pages|-commit-action|-push|changesets).*(@|\.ya?ml)/.test(action),
    ) ||
    steps.some(({ command }) => PUBLISHES.test(command));
  if (isRelease) return objecting(steps, IN_A_RELEASE);
  const events = [...asTexts([workflow["on"]].flat()), ...Object.keys(asObject(workflow["on"]))];
  return events.some((event) => /^(push|pull_request|merge_group|workflow_call)/.test(event))
    ? steps
    : objecting(steps, "runs on neither a push nor a pull request");
}

/** GitLab has one file for everything, so each job is judged as a workflow is. */
const gitLab = (pipeline: Json, file: string): Step[] =>
  Object.entries(pipeline).flatMap(([name, value]) => {
    const job = asObject(value);
    if (name.startsWith(".") || !job["script"]) return [];
    const objection =
      job["allow_failure"] === true || job["when"] === "manual" ? "may fail in CI" : undefined;
    const script = asTexts([job["before_script"], job["script"]].flat(3)).join("\n");
    const steps = stepsOf(script, ".", { file, objection, hasServices: "services" in job });
    const isRelease = NAMES_A_RELEASE.test(`${name} ${asText(job["stage"])}`) || PUBLISHES.test(script);
    return isRelease ? objecting(steps, IN_A_RELEASE) : steps;
  });

/** The steps of all workflows, and a line for each file that could not be read. */
export async function readCi(found: Found): Promise<{ steps: Step[]; skipped: string[] }> {
  // Help loads every command's files, and needs no YAML.
  const { CORE_SCHEMA, load, mergeTag } = await import("js-yaml");
  const schema = CORE_SCHEMA.withTags(mergeTag);
  const skipped: string[] = [];
  const steps = found.files
    .filter((path) => path === GITLAB_FILE || /^\.github\/workflows\/[^/]+\.ya?ml$/.test(path))
    .sort()
    .flatMap((file) => {
      try {
        // GitLab's own tag is no standard YAML. What it points at is not followed.
        const text = textOf(found, file).replaceAll("!reference ", "");
        return (file === GITLAB_FILE ? gitLab : gitHub)(asObject(load(text, { schema })), file);
      } catch (error) {
        skipped.push(`${file}: cannot be read as YAML: ${messageOf(error).split("\n")[0]}`);
        return [];
      }
    });
  return { steps, skipped };
}
