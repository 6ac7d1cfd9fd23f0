import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { until } from "./until.js";

/** The main agent: the SDK's own client, talking to the server over stdio. */
export class Agent {
  static async connect(server, { roots, onElicit, name = "test-agent" } = {}) {
    const agent = new Agent();
    const capabilities = {
      ...(roots && { roots: { listChanged: true } }),
      ...(onElicit && { elicitation: {} }),
    };
    agent.client = new Client({ name, version: "1.0.0" }, { capabilities });
    if (roots)
      agent.client.setRequestHandler(ListRootsRequestSchema, () => ({
        roots: roots.map((uri) => ({ uri })),
      }));
    if (onElicit) agent.client.setRequestHandler(ElicitRequestSchema, onElicit);
    const transport = new StdioClientTransport({ ...server, stderr: "ignore" });
    await agent.client.connect(transport);
    agent.pid = transport.pid;
    return agent;
  }

  async raw(name, args = {}, options = undefined) {
    const { content, isError } = await this.client.callTool({ name, arguments: args }, undefined, options);
    if (content.length !== 1 || content[0].text.length > 24_000)
      throw new Error(`${name} broke the limits of an answer`);
    return { answer: JSON.parse(content[0].text), text: content[0].text, isError };
  }

  async call(name, args, options = undefined) {
    const { answer, isError } = await this.raw(name, args, options);
    if (isError)
      throw Object.assign(new Error(`${name} was refused: ${answer.error.message}`), {
        code: answer.error.code,
      });
    return answer;
  }

  async refusal(name, args) {
    const { answer, isError } = await this.raw(name, args);
    if (!isError) throw new Error(`${name} was not refused: ${JSON.stringify(answer)}`);
    return answer.error;
  }

  async start(prompt, options = {}) {
    return (await this.call("dispatch_task", { prompt, ...options })).task_id;
  }

  /** Its entry in wait_for_tasks, once it has ended, is blocked or needs input. */
  async wait(task_id) {
    for (;;) {
      const { timed_out, tasks } = await this.call("wait_for_tasks", { task_ids: [task_id] });
      if (!timed_out) return tasks[0];
    }
  }

  async run(prompt, options = {}) {
    return this.wait(await this.start(prompt, options));
  }

  async pursue(goal, options = {}) {
    return this.wait((await this.call("dispatch_goal", { goal, ...options })).task_id);
  }

  async followUp(task_id, message, options = {}) {
    return this.wait((await this.call("send_instruction", { task_id, message, ...options })).task_id);
  }

  status(task_id) {
    return this.call("get_task_status", { task_id });
  }

  statusWhen(task_id, condition) {
    return until(async () => {
      const status = await this.status(task_id).catch((error) =>
        error.code === "disconnected" ? undefined : Promise.reject(error),
      );
      return status && condition(status) && status;
    });
  }

  async logs(task_id) {
    const lines = [];
    for (let page = { log_cursor: 0, more_logs: true }; page.more_logs; lines.push(...page.logs))
      page = await this.call("get_task_status", { task_id, logs_after: page.log_cursor });
    return lines;
  }

  close() {
    return this.client.close();
  }
}
