import type { Step } from "../system/git/trees.js";

export const idsOf = (steps: Step[]): string[] => steps.flatMap(({ id, covers = [] }) => [id, ...covers]);

export const ownSteps = ({ steps }: { steps: Step[] }, conversation: string): Step[] =>
  steps.filter((step) => step.conversation === conversation);

export const hasOwnSteps = ({ steps, conversation }: { steps: Step[]; conversation: string }): boolean =>
  steps.some((step) => step.conversation === conversation);

/** The unmerged steps, with those that they replaced. */
export function broughtBy({ steps, replaced = [] }: { steps: Step[]; replaced?: Step[] }): Step[] {
  const ids = new Set(idsOf(steps));
  return [...steps, ...replaced].filter(({ id }) => ids.has(id));
}

/** The steps of a conversation that is gone become ones that change nothing, so what was discarded does not come along. */
export const withoutDiscarded = (steps: Step[], exists: (conversation: string) => unknown): Step[] =>
  steps.map((step) => (exists(step.conversation) ? step : { ...step, to: step.from, suspect: undefined }));
