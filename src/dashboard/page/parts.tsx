import type { ComponentChildren, JSX } from "preact";
import { costText, duration } from "../../client/format.js";
import type { OverviewTask } from "../../wire/resources.js";
import type { Action } from "./daemon.js";

export const titleOf = (task: OverviewTask): string => task.name ?? task.summary;

export const Badge = ({ status }: { status: string }): JSX.Element => (
  <span class={`badge ${status}`}>{status.replace("_", " ")}</span>
);

export const Outcome = ({ outcome }: Pick<Action, "outcome">): JSX.Element | null =>
  outcome ? (
    <p role="status" class={`notice ${outcome.isProblem ? "failed" : "completed"}`}>
      {outcome.text}
    </p>
  ) : null;

export const Section = ({
  title,
  children,
}: Record<"title" | "children", ComponentChildren>): JSX.Element => (
  <section class="stack">
    <h3>{title}</h3>
    {children}
  </section>
);

export function figuresOf({ startedAt, endedAt, costUsd, unpriced }: OverviewTask, now: number): string {
  const cost = (costUsd !== undefined || (unpriced && endedAt !== undefined)) && costText(costUsd, unpriced);
  return [startedAt !== undefined && duration((endedAt ?? now) - startedAt), cost]
    .filter(Boolean)
    .join(" · ");
}

export function TaskRow({
  task,
  now,
  isSelected,
}: {
  task: OverviewTask;
  now: number;
  isSelected: boolean;
}): JSX.Element {
  const doing =
    task.activity ??
    [task.errorCode?.replaceAll("_", " "), task.unmerged && "has unmerged work", task.name && task.summary]
      .filter(Boolean)
      .join(" · ");
  return (
    <a class="row" href={`#${task.id}`} aria-current={isSelected} data-task={task.id}>
      <Badge status={task.status} />
      <span class="title clip">{titleOf(task)}</span>
      <span class="figures soft">{figuresOf(task, now)}</span>
      {doing && <span class="doing soft clip">{doing}</span>}
    </a>
  );
}
