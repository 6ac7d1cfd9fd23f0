// The daemon's messages are written for an agent. A person has buttons where the agent has tools and fields.

const FOR_AGENTS =
  /\b(dispatch_(task|goal|parallel)|wait_for_tasks|get_(report|task_\w+)|list_tasks|send_instruction|(verify|steer|answer|stop|merge)_task|undo_merge|land_tasks|files_changed|verification\.\w+|on_conflict)\b|accept \[|^Pass |, (or |and )?pass /;

/** Keeps the causes, and drops the clauses that name a call to make. */
export const plainWords = (message: string): string =>
  message
    .replace(/ \(see \w+\.\w+\)| \(send_instruction\)/g, "")
    .replace(/^(merge_task|undo_merge) /, "This ")
    .replace(/,? which merge_task cannot carry/, ", which a merge cannot carry")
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
