// Facts in words for the terminal: the cause, and then the commands to type.
import { factText, joinActions, type Action, type Fact } from "../system/fact.js";
import { shellWord } from "../system/text.js";

const flagOf = (name: string): string => `--${name.replaceAll("_", "-")}`;

/** `subject` is the task that the fact is about. */
function commandFor(action: Action, subject = "TASK"): string {
  const { task = subject, branch, accept, option, exclude = [], fixes } = action;
  const words: Record<Action["do"], (string | undefined)[]> = {
    continue: ["send", task, '"…"'],
    verify: ["verify", task],
    diff: ["diff", task],
    show: ["show", task],
    status: ["show", task],
    answer: ["answer", task],
    merge: ["merge", task, fixes && "--on-conflict resolve"],
    undo: ["undo", task],
    land: [
      "land",
      ...(action.tasks ?? []),
      branch && `--branch ${shellWord(branch)}`,
      fixes && "--on-failure fix",
    ],
    push: [action.command],
    resume: ["resume"],
    wait: ["wait", task],
    stop: ["stop", task],
    discard: ["discard", task],
    list: ["list"],
    report: ["report"],
    dispatch: ['run "…"'],
  };
  const flags = [
    option && `${flagOf(option)} "…"`,
    accept && `--accept ${accept}`,
    ...exclude.map((path) => `--exclude ${shellWord(`/${path}`)}`),
  ];
  return [...words[action.do], ...flags].filter(Boolean).join(" ");
}

/** Without the program's name, for a list of many. */
export const shortCommands = (actions: Action[], subject: string): string | undefined =>
  // `answer` shows the request by itself.
  joinActions(
    actions.filter((action, at) => !(action.do === "status" && actions[at + 1]?.do === "answer")),
    (action) => commandFor(action, subject),
  );

export const fullCommand = (action: Action, subject?: string): string =>
  (action.command ? "" : "claude-orchestrator ") + commandFor(action, subject);

export function factInWords(fact: Pick<Fact, "cause" | "quote" | "next">, subject?: string): string {
  const commands = joinActions(fact.next ?? [], (action) => fullCommand(action, subject));
  return commands ? `${factText(fact)}\nnext: ${commands}` : factText(fact);
}
