import type { Step } from "../system/git/trees.js";

export const idsOf = (steps: Step[]): string[] => steps.flatMap(({ id, covers = [] }) => [id, ...covers]);

export const hasOwnSteps = ({ steps, conversation }: { steps: Step[]; conversation: string }): boolean =>
  steps.some((step) => step.conversation === conversation);
