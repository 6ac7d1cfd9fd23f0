import { expect } from "chai";
import { writeOutside } from "../../src/agent/own-folder.js";

const OWN = { root: "/user/project", path: "/user/.claude-orchestrator/worktrees/t1" };
const ruling = (input, own = OWN) =>
  writeOutside(own, input, { directory: own.path, env: { HOME: "/user" } });

describe("an isolated subagent's tool call", () => {
  for (const command of [
    "echo x > /user/project/a",
    "echo x>>/user/project/a",
    "npm test &> /user/project/a",
    "echo x >| /user/project/a",
    "cd /user/project && npm test",
    "(cd ~/project; make)",
    'rm -f "$HOME/project/a b"',
    'rm "${HOME}/project/a"',
    "rm ../../../project/a",
    "true\nmkdir -p '/user/project/a'",
    "echo x | tee /user/project/a",
    "cp a /user/project/a",
    "cp a /user/project/a 2>/dev/null",
    "cp -t /user/project a",
    "mv /user/project/a .",
    "sed -i.bak s/a/b/ /user/project/a",
    "perl -pi -e s/a/b/ /user/project/a",
    "git -C /user/project stash",
    "git -C /user/project commit -m status",
    "git --git-dir=/user/project/.git reset",
    "/bin/rm /user/project/a",
    "CI=1 rm /user/project/a",
    "if true; then rm /user/project/a; fi",
    "for f in a b; do cp $f /user/project/; done",
    "cat > a <<'EOF'\nit's text\nEOF\nrm /user/project/a; echo 'done'",
  ])
    it(`is denied: ${JSON.stringify(command)}`, () =>
      void expect(ruling({ command })).to.include(`Your copy is ${OWN.path}`));

  for (const command of [
    "cat /user/project/a > a",
    "cp /user/project/.env .",
    "cp /user/project/.env . 2>&1",
    "ln -s /user/project/node_modules node_modules",
    "sed s/a/b/ /user/project/a",
    "git -C /user/project log -1",
    "echo 'rm /user/project/a; cd /user/project'",
    "echo '>' /user/project/a",
    "tee a < /user/project/a",
    "touch a # not /user/project/a",
    "cat > README.md <<'EOF'\ncd /user/project\nEOF",
    "rm /user/project-two/a /tmp/a",
    `cd ${OWN.path}/src && touch a`,
    "",
  ])
    it(`is let through: ${JSON.stringify(command)}`, () =>
      void expect(ruling({ command })).to.equal(undefined));

  it("is told the same file in its own folder", () => {
    for (const field of ["file_path", "notebook_path"])
      expect(ruling({ [field]: "/user/project/src/a" })).to.include(`use ${OWN.path}/src/a instead`);
  });

  it("may write its own folder and the CLI's where the repository holds them", () => {
    const own = { ...OWN, root: "/user" };
    const denied = [`${OWN.path}/a`, "/user/.claude/plans/a.md", "/user/.bashrc"].filter((file_path) =>
      ruling({ file_path }, own),
    );
    expect(denied).to.eql(["/user/.bashrc"]);
  });
});
