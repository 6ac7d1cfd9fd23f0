// What of a task's words may leave the user's machine: no private text, no local path and no id.
import { existsSync } from "node:fs";
import { userHome } from "../agent/user-settings.js";
import { PrivateFiles } from "../land/private-files.js";
import { readUnit } from "../land/unit.js";
import type { Repository } from "../system/git/repository.js";
import { withSlashes } from "../system/platform.js";
import type { Needs } from "./ports.js";

const WITHHELD = "(left out, since it quotes a file that is not in the repository)";

const ABSOLUTE_PATH = /(?<![\w.:/…~-])(?:file:\/\/)?(~|\/[\w.-]+|[a-z]:)((?:[\\/][^\s\\/'"`()<>,;:]+)+)/gi;

export class PublicText {
  private readonly privateFiles: PrivateFiles;

  /** `onto` is the branch's tip: text that it has is not private. */
  constructor(
    private readonly needs: Needs<"store" | "worktrees">,
    private readonly repo: Repository,
    scratch: string,
    private readonly onto: string,
  ) {
    this.privateFiles = new PrivateFiles(needs.worktrees, repo, scratch);
  }

  /** Lists of a conversation's texts, with those that quote a private file replaced by a remark. */
  async of<Name extends string>(
    conversation: string,
    lists: Record<Name, string[]>,
  ): Promise<Record<Name, string[]>> {
    const texts = Object.values<string[]>(lists).flat();
    const user = { clientEnv: this.needs.caller.env };
    const unit = texts.length > 0 ? await readUnit(this.needs, conversation, user) : undefined;
    const leaks = async (some: string[]): Promise<boolean> =>
      !unit || (await this.privateFiles.leaksOf(unit, this.onto, { message: some.join("\n") })).length > 0;
    // Each search reads the private files, so the texts are searched one by one only after a find.
    const kept = (await leaks(texts)) ? [] : texts;
    if (kept !== texts) for (const text of texts) if (!(await leaks([text]))) kept.push(text);
    const shown = (text: string): string =>
      kept.includes(text) ? this.withoutMachine(text, conversation) : WITHHELD;
    const entries = Object.entries<string[]>(lists).map(([name, list]) => [name, list.map(shown)]);
    return Object.fromEntries(entries) as Record<Name, string[]>;
  }

  /** A path in the project becomes relative, and of any other only the last name stays. */
  withoutMachine(text: string, conversation?: string): string {
    const { store, worktrees, caller } = this.needs;
    const users = conversation ? worktrees.usersOf(conversation) : [];
    const checkouts = [...users.flatMap(({ id }) => store.state(id).worktree?.path ?? []), this.repo.root];
    const without = (rest: string, folder: string, stand: string): string =>
      rest.replaceAll(new RegExp(`(?:file://)?${asPattern(folder)}(?![\\w-])`, "g"), stand);
    const relative = checkouts.reduce((rest, folder) => without(rest, folder, "."), text);
    return without(relative, userHome(caller.env), "~")
      .replaceAll(ABSOLUTE_PATH, (path, first: string, rest: string) =>
        // A route such as /api/users is no folder here.
        first.startsWith("/") && !existsSync(first) ? path : `…/${rest.split(/[\\/]/).at(-1)}`,
      )
      .replaceAll(/(?:claude-orchestrator\/)?\b(t[0-9a-f]{7})\b/g, (word, id: string) =>
        store.rows.get(id) ? (store.rows.get(id)?.name ?? "a task") : word,
      );
  }
}

const asPattern = (folder: string): string =>
  withSlashes(folder)
    .replaceAll(/[$()*+.?[\\\]^{|}]/g, "\\$&")
    .replaceAll("/", "[\\\\/]");
