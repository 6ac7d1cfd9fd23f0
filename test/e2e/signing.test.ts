import { expect } from "chai";
import { acts, agent, withWorld, world } from "../support/each.js";
import {
  item,
  land,
  NIGHT,
  planned,
  project,
  reportRows,
  titled,
  warningsIn,
  work,
} from "../support/isolated.js";

const REFUSE_UNSIGNED = `#!/bin/sh
while read old new ref; do
  for commit in $(git rev-list $new --not --all); do
    git cat-file commit $commit | grep -q ^gpgsig || { echo "unsigned: $commit"; exit 1; }
  done
done`;

const asked = () => `${world.root}/asked`;
/** Stands for a window that asks for the passphrase. */
const prompter = () => world.write(`${world.root}/prompter`, `#!/bin/sh\ntouch ${asked()}\nexit 1\n`, 0o755);
const signatures = (range = "main..night") =>
  world.sh(`git log --reverse --format=%G? ${range}`).replaceAll("\n", "");
const tip = () => world.sh("git rev-parse night");

const KEYS = {
  ssh: {
    make() {
      world.sh(`ssh-keygen -q -t ed25519 -N secret -f ~/key; echo "user@localhost $(cat ~/key.pub)" > ~/signers
        git config gpg.format ssh; git config user.signingkey ~/key; git config gpg.ssh.allowedSignersFile ~/signers`);
      Object.assign(world.env, {
        SSH_ASKPASS: prompter(),
        SSH_ASKPASS_REQUIRE: "force",
        DISPLAY: ":99",
        SSH_AUTH_SOCK: `${world.root}/agent.sock`,
      });
    },
    unlock() {
      const answer = world.write(`${world.root}/answer`, "#!/bin/sh\necho secret\n", 0o755);
      world.sh(`ssh-agent -s -a $SSH_AUTH_SOCK > ~/agent; SSH_ASKPASS=${answer} ssh-add ~/key`);
    },
    endAgent: () => void world.sh("test ! -e ~/agent || { . ~/agent; ssh-agent -k; }"),
  },
  gpg: {
    make: () =>
      world.sh(`mkdir -m 700 ~/.gnupg; printf 'pinentry-program ${prompter()}\\ns2k-count 65536\\n' > ~/.gnupg/gpg-agent.conf
        gpg --batch --passphrase secret --quick-generate-key 'user <user@localhost>' ed25519; gpgconf --reload gpg-agent`),
    unlock: () => world.sh("echo | gpg --batch --pinentry-mode loopback --passphrase secret --clearsign"),
    endAgent: () => void world.sh("gpgconf --kill all"),
  },
};

function signingProject(key) {
  project();
  world.sh(`git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main`);
  world.write(`${world.root}/remote/hooks/pre-receive`, REFUSE_UNSIGNED, 0o755);
  key.make();
  world.sh("git config commit.gpgsign true");
}

for (const [name, key] of Object.entries(KEYS))
  describe(`signing with ${name}`, () => {
    // Before the world looks for processes that were left behind.
    afterEach(key.endAgent);
    withWorld({ standIn: true, prepare: () => signingProject(key) });

    it("lands commits that the remote takes, also when the branch is rebuilt", async () => {
      key.unlock();
      const landing = await planned([item("x", "touch x"), item("y", "touch y")], {
        ...NIGHT,
        verify: "true",
      });
      expect([signatures(), warningsIn(landing)]).to.eql(["GG", ""]);
      expect(landing.landed.at(-1).commit).to.equal(tip());
      world.sh("unset GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL; git commit -q --amend -m again");
      await land(NIGHT);
      expect([signatures(), world.sh("git log -1 --format=%s night~2")]).to.eql(["GG", "again"]);
      world.sh((await reportRows()).landing.next);
    });

    it("lands unsigned while the key is locked, without a prompt, and the next landing signs", async () => {
      const prompt = titled("Add x", acts({ shell: "touch x" }, { result: "CAVEAT: It is empty." }));
      const night = await planned(
        [{ name: "x", prompt }, item("y", "touch y; git add y; git commit -qm 'Add y'")],
        {
          ...NIGHT,
          verify: "true",
        },
      );
      expect([night.status, signatures(), world.read(asked())]).to.eql(["completed", "NN", undefined]);
      expect(warningsIn(night)).to.include("not signed");
      const { landing } = await reportRows();
      expect(landing).to.include({
        state: "look",
        next: `land_tasks with task_ids ["${landing.task_id}"], branch "night"`,
      });
      expect(landing.why.match(/not signed/g)).to.have.length(1);
      expect(() => world.sh("git push origin night")).to.throw("unsigned");

      key.unlock();
      const { code, stdout, stderr } = await world.cli(["land", "--branch", "night"]);
      expect([code, signatures()], stdout + stderr).to.eql([0, "GG"]);
      const rows = await reportRows();
      expect(rows.landing).to.include({ state: "landed", checked: true });
      expect(rows.x).to.deep.include({ state: "landed", caveats: ["It is empty."] });
      expect((await world.cli(["report", "--markdown"])).stdout).to.include(
        "- Add x\n  - **Caveat:** It is empty.\n- Add y\n\n## Checks\n\n- `true`",
      );
      world.sh(rows.landing.next);
    });
  });

describe("signing afterwards", () => {
  const key = KEYS.ssh;
  afterEach(key.endAgent);
  withWorld({ standIn: true, prepare: () => signingProject(key) });
  const landOne = async (name) => (await work(`touch ${name}`, { name }), land({ ...NIGHT, verify: "true" }));

  it("leaves pushed commits as they are", async () => {
    await landOne("x");
    world.sh("rm ../remote/hooks/pre-receive; git push -q origin night");
    await landOne("y");
    key.unlock();
    await land(NIGHT);
    expect(signatures()).to.equal("NG");
    world.sh("git push -q origin night");
  });

  it("leaves the user's commit as it is, and gives a command that signs what is under it", async () => {
    await landOne("x");
    key.unlock();
    world.sh("git switch -q night; touch mine; git add mine; git commit -qm mine; git switch -q main");
    const before = tip();
    const warnings = warningsIn(await land(NIGHT));
    expect([tip(), signatures()]).to.eql([before, "NG"]);
    world.sh(`unset GIT_COMMITTER_EMAIL; ${/run: (git rebase .* night)/.exec(warnings)[1]}`);
    expect(signatures()).to.equal("GG");
  });

  it("signs a branch that is checked out, and keeps the user's edits there", async () => {
    await landOne("x");
    key.unlock();
    world.sh("git switch -q night; echo edit > x");
    await land(NIGHT);
    expect([signatures(), world.sh("git status -s")]).to.eql(["G", " M x"]);
  });

  it("signs although the only other work is held", async () => {
    await planned([item("x", "touch x"), item("y", "touch y")], {
      ...NIGHT,
      verify: "! { test -e x && test -e y; }",
      on_failure: "hold",
    });
    key.unlock();
    await land(NIGHT);
    expect(signatures()).to.equal("G");
    expect((await agent.call("get_report", {})).tasks.find(({ kind }) => kind).next).to.include("git push");
  });
});
