// The daemon's messages are written for an agent. A person has buttons where the agent has tools and fields.

const FOR_AGENTS =
  /\b(dispatch_(task|goal|parallel)|wait_for_tasks|get_(report|task_\w+)|list_tasks|send_instruction|(verify|steer|answer|stop|merge)_task|undo_merge|land_tasks|files_changed|verification\.\w+|on_conflict)\b|accept \[|^Pass |, (or |and )?pass /;

const NAMES: [RegExp, string][] = [
  [/ \(see \w+\.\w+\)| \(send_instruction\)|; ended tasks go after .*/g, ""],
  [/^(merge_task|undo_merge) /, "This "],
  [/\bwhich merge_task\b/, "which a merge"],
  [/\bbreaks_check\b/g, "breaks the check"],
  [/\bdepends_on_held\b/g, "builds on held work"],
  [/\bmax_turns\b/g, "its turn limit"],
  [/\bmax_budget_usd\b/g, "its budget"],
  [/\btimeout_seconds \(([\d.]+)\)/, "its limit of $1 seconds"],
  [/ is failed;/, " has failed;"],
  [/\bexclude these (files|paths)\b/, "merge without them"],
  [/, and pass it to .*?\.(?= |$)/, "."],
  [/:\s*$/, "."],
];

/** Keeps the causes, and drops the clauses that name a call to make. */
export const plainWords = (message: string): string =>
  NAMES.reduce((text, [name, words]) => text.replace(name, words), message)
    .split(/(?<=\.) +(?=[A-Za-z])/)
    .map((sentence) => {
      const kept = sentence
        .split("; ")
        .filter((clause) => !FOR_AGENTS.test(clause))
        .join("; ");
      return kept === sentence || kept === "" ? kept : kept.replace(/\.?$/, ".");
    })
    .filter(Boolean)
    .join(" ");
