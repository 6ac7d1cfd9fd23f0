import type { TaskResult, TaskStatus } from "../../wire/answers.js";
import { call } from "./server.js";

export type Task = TaskStatus & TaskResult;

export async function loadTask(task_id: string): Promise<Task> {
  const [status, result] = await Promise.all([
    call("get_task_status", { task_id }),
    call("get_task_result", { task_id }),
  ]);
  return { ...result, ...status };
}
