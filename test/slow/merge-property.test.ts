import { expect } from "chai";
import { acts, agent, withWorld, world } from "../support/each.js";
import { seeded } from "../support/until.js";

const ROUNDS = 60;
const NAMES = ["a.txt", "b c.txt", "中.txt", "dir/d.txt", "dir/e.txt", "new", "new/f.txt"];

/** A shell script of a few edits. Those that do not apply, such as editing a deleted file, fail harmlessly. */
function edits(random) {
  const pick = (list) => list[Math.floor(random() * list.length)];
  const file = () => `'${pick(NAMES)}'`;
  const word = () => `w${Math.floor(random() * 3)}`;
  const line = () => `sed -i '${1 + Math.floor(random() * 12)}s/$/ ${word()}/' ${file()}`;
  const kinds = [
    line,
    line,
    line,
    () => `rm ${file()}`,
    () => `mv -nT ${file()} ${file()}`,
    () => `mv -nT dir moved`,
    () => `chmod +x ${file()}`,
    () => `ln -sfT ${word()} ${file()}`,
    () => `printf '\\0${word()}' > ${file()}`,
    () => `printf '${word()}\\r\\n' >> ${file()}`,
    () => `mkdir new; echo ${word()} > new/f.txt`,
  ];
  return `{ ${Array.from({ length: 1 + Math.floor(random() * 4) }, () => pick(kinds)()).join("; ")}; } 2>/dev/null || true`;
}

describe("merge_task, on seeded edits by the user and a task", () => {
  withWorld({ standIn: true });

  it("gives what `git merge` gives, or changes nothing", async function () {
    this.timeout(600_000);
    const random = seeded(4);
    const files = (folder) =>
      world.sh(
        "find . -path ./.git -prune -o -type l -printf '%p %l\\n' -o -type f -printf '%p %m\\n' -exec cksum {} \\; | sort",
        folder,
      );
    const seen = { merged: 0, refused: 0 };

    for (let round = 0; round < ROUNDS; round++) {
      const [mine, theirs] = [edits(random), edits(random)];
      const [user, oracle] = [world.mkdir(world.path(`user${round}`)), world.path(`oracle${round}`)];
      const fill = NAMES.slice(0, 5)
        .map((name, index) => `seq -f 'file ${index} line %g' 12 > '${name}'`)
        .join("; ");
      world.sh(
        `mkdir dir; ${fill}; git init -qb main; git add -A; git commit -qm base; git clone -q . ${oracle}`,
        user,
      );
      const commit = "git add -A; git commit -q --allow-empty -m edits";
      const isClean =
        world.sh(
          `git switch -qc theirs; ${theirs}; ${commit}; git switch -q main; ${mine}; ${commit}; git merge -q --no-edit theirs >/dev/null && echo clean || true`,
          oracle,
        ) === "clean";

      const { task_id } = await agent.run(acts({ shell: theirs }, { result: "done" }), {
        isolation: "worktree",
        working_directory: user,
      });
      world.sh(mine, user);
      const [before, index] = [files(user), world.sh("cksum .git/index", user)];
      const { merged } = await agent.call("merge_task", { task_id });
      const story = `user: ${mine}\ntask: ${theirs}\n`;
      expect(merged, story).to.equal(isClean);
      expect(files(user), story).to.equal(merged ? files(oracle) : before);
      expect(world.sh("cksum .git/index", user)).to.equal(index);
      seen[merged ? "merged" : "refused"]++;
    }
    expect(Math.min(seen.merged, seen.refused), "both outcomes were reached").to.be.at.least(10);
  });
});
