import type { Tool } from "../tool.js";
import { getTaskDiff, mergeTask, undoMerge } from "./changes.js";
import { answerTask, steerTask, stopTask } from "./control.js";
import { dispatchGoal, dispatchParallel, dispatchTask, sendInstruction, verifyTask } from "./dispatch.js";
import { getTaskResult, getTaskStatus, listTasks } from "./inspect.js";
import { getReport, landTasks } from "./plans.js";
import { waitForTasks } from "./wait.js";

export const TOOLS: Tool[] = [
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
];
