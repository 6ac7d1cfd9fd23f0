import type { Tool } from "../tool.js";
import { answerTask } from "./answer-task.js";
import { dispatchParallel } from "./dispatch-parallel.js";
import { dispatchGoal, dispatchTask } from "./dispatch-task.js";
import { getReport } from "./get-report.js";
import { getTaskDiff } from "./get-task-diff.js";
import { getTaskResult } from "./get-task-result.js";
import { getTaskStatus } from "./get-task-status.js";
import { landTasks } from "./land-tasks.js";
import { listTasks } from "./list-tasks.js";
import { mergeTask } from "./merge-task.js";
import { sendInstruction } from "./send-instruction.js";
import { steerTask } from "./steer-task.js";
import { stopTask } from "./stop-task.js";
import { undoMerge } from "./undo-merge.js";
import { verifyTask } from "./verify-task.js";
import { waitForTasks } from "./wait-for-tasks.js";

export const TOOLS = [
  dispatchTask,
  dispatchGoal,
  dispatchParallel,
  waitForTasks,
  getReport,
  getTaskStatus,
  getTaskResult,
  listTasks,
  sendInstruction,
  verifyTask,
  steerTask,
  answerTask,
  stopTask,
  getTaskDiff,
  mergeTask,
  undoMerge,
  landTasks,
] as const satisfies Tool[];

export type ToolName = (typeof TOOLS)[number]["name"];

/** What a tool gives: its `data`, and the `answer` that an agent gets. */
export type Reply<Name extends ToolName> = Awaited<
  ReturnType<Extract<(typeof TOOLS)[number], { name: Name }>["call"]>
>;
