// The tools' answers, as far as the terminal commands and the dashboard read them.

interface Spills {
  truncated?: Record<string, string>;
}

export interface Question {
  question: string;
  multiSelect?: boolean;
  options?: { label: string; description?: string }[];
}

export type Request =
  | { id: string; type: "permission"; tool: string; input: unknown }
  | { id: string; type: "question"; questions: Question[] };

export interface Brief extends Spills {
  task_id: string;
  status: string;
  activity?: string;
  note?: string;
  removed?: boolean;
  error?: { code: string; message: string };
}

interface Progress extends Brief {
  request?: Request;
  resume_at?: string;
  session_id?: string;
  goal?: { condition: string; verdict: string; reason?: string };
  warnings?: string[];
}

export interface TaskStatus extends Progress {
  name?: string;
  summary: string;
  working_directory: string;
  branch?: string;
  permission?: string;
  elapsed_ms?: number;
  billing?: string;
  resumed_from?: string;
  continued_by?: string;
  logs?: string[];
  log_cursor?: number;
  more_logs?: boolean;
}

export interface TaskResult extends Progress {
  result?: string;
  cost_usd?: number;
  duration_ms?: number;
  num_turns?: number;
  files_changed?: string[];
  unmerged?: boolean;
  verification?: { passed: boolean; attempts: number; exit_code?: number; output: string };
  structured_output?: unknown;
  permission_denials?: { tool: string; input: string }[];
  undelivered?: string[];
  next_offset?: number;
}

export interface ListedTask {
  task_id: string;
  name?: string;
  status: string;
  summary: string;
  created_at: string;
  cost_usd?: number;
  error_code?: string;
  unmerged?: boolean;
  project?: string;
}

export interface Diff extends Spills {
  files?: { path: string; change: string; from?: string; added?: number; removed?: number }[];
  patch: string;
  note?: string;
  next_offset?: number;
}

export interface Merge extends Spills {
  merged: boolean;
  files?: string[];
  conflicts?: string[];
  task_id?: string;
  note?: string;
}

export interface Answers {
  dispatch_task: Brief;
  dispatch_goal: Brief;
  send_instruction: Brief;
  steer_task: Brief;
  answer_task: Brief;
  stop_task: Brief & { tasks?: Brief[] };
  get_task_status: TaskStatus;
  get_task_result: TaskResult;
  list_tasks: {
    tasks: ListedTask[];
    total: number;
    cost_usd: number;
    unpriced?: number;
    warnings?: string[];
    next_offset?: number;
  };
  wait_for_tasks: Spills & { timed_out: boolean; tasks: TaskResult[] };
  get_task_diff: Diff;
  merge_task: Merge;
}
