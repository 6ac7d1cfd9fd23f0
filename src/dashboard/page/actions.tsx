// A button for each thing that the daemon offers. This only words them, asks what they need, and makes the call.
import type { JSX } from "preact";
import type { Review } from "../../api/changes/review.js";
import type { ConversationView } from "../../api/conversation-view.js";
import type { Offer } from "../../api/offers.js";
import { factText } from "../../system/fact.js";
import { plural, someOf } from "../../system/text.js";
import { escapeControls } from "../format.js";
import { askUser, CANCELLED, type Asking } from "./dialog.js";
import { useAction, type Acting, type Loaded } from "./hooks.js";
import { MergeButtons } from "./merge-buttons.js";
import { MessageBox } from "./message-box.js";
import { Button, Outcome } from "./parts.js";
import { resume } from "./resume.js";
import { ask, call } from "./server.js";

interface ButtonPlan {
  label: string;
  /** What is asked first. */
  asking?: Omit<Asking, "title" | "yes">;
  run: (value: string) => Promise<string | void>;
}

const OPTIONS: Record<string, [button: string, field: string]> = {
  verify: ["Change the check", "The check"],
  setup: ["Change the setup", "The setup command"],
  model: ["Change the model", "The model"],
  max_turns: ["Continue with more turns", "Turns from now on"],
  max_budget_usd: ["Continue with a higher budget", "Dollars from now on"],
  timeout_seconds: ["Continue with more time", "Seconds from now on"],
};

const GO_ON = "Go on with the task.";
const PAID = "A subagent makes the fix, which costs money.";

const open = ({ task_id }: { task_id: string }): void => void (location.hash = task_id);

async function undo(task_id: string): Promise<string> {
  const { undone, files = [], conflicts = [], warnings = [], note } = await call("undo_merge", { task_id });
  if (!undone) throw new Error(`${note?.cause} ${someOf(conflicts)}`);
  return `Took the merge back out of ${someOf(files) || "your files"}. ${warnings.map(factText).join(" ")}`;
}

async function discard({ name, task_id, isBranch, branch }: ConversationView): Promise<string | void> {
  const { task_ids, losses } = await ask("losses", { task_ids: [task_id] });
  const lines = [
    ...losses,
    losses.length > 0 ? "Discarding loses all of that, and its record." : "Only its record is lost.",
    isBranch && `The branch ${branch} stays as it is.`,
  ];
  if (!(await askUser({ title: `Discard ${name}?`, lines, yes: "Discard", isDanger: true })))
    return CANCELLED;
  await call("stop_task", { task_ids, cleanup: true, force: losses.length > 0 });
  location.hash = "";
}

function landing(offer: Offer, row: ConversationView): ButtonPlan {
  const { tasks, branch, fixes, accept, option, value } = offer;
  const where = branch === undefined ? "in your files" : `on ${branch}`;
  const args = { task_ids: tasks, branch, accept: accept && [accept], on_failure: fixes && "fix" };
  const run = async (verify: string): Promise<void> =>
    open(await call("land_tasks", { ...args, verify: option && verify }));
  if (option)
    return {
      label: "Change the check, and land again",
      asking: { field: { label: "The check", value } },
      run,
    };
  if (fixes ?? accept)
    return {
      label: `${!accept ? "Have it fixed" : fixes ? "Accept it, have it fixed" : "Accept it"}, and land it ${where}`,
      asking: {
        lines: [
          accept && `It is ${accept}: ${row.why?.text}`,
          row.after && `It builds on ${someOf(row.after)}. What has not landed of that work lands with it.`,
          fixes && PAID,
        ],
      },
      run,
    };
  if (row.kind && !row.checked && tasks?.includes(row.task_id)) return { label: "Check it again", run };
  return { label: row.kind ? "Land again" : `Land it ${where}`, run };
}

function buttonFor(offer: Offer, row: ConversationView): ButtonPlan | undefined {
  const { task_id, undoes = 1, kind } = row;
  const { option = "", value } = offer;
  const [label = "", field = ""] = OPTIONS[option] ?? [];
  switch (offer.do) {
    case "land":
      return landing(offer, row);
    case "continue":
      if (offer.task)
        return {
          label: "Open what it waits for",
          run: () => Promise.resolve(open({ task_id: offer.task ?? "" })),
        };
      if (!label) return undefined;
      return {
        label,
        asking: { lines: ["The subagent goes on, which costs money."], field: { label: field, value } },
        run: async (given) =>
          open(await call("send_instruction", { task_id, message: GO_ON, [option]: given })),
      };
    case "verify":
      return {
        label: label || "Verify again",
        asking: label ? { field: { label: field, value } } : undefined,
        run: (verify) => call("verify_task", { task_id, verify: verify || undefined }).then(open),
      };
    case "resume":
      return {
        label: "Resume",
        async run() {
          const { tasks, landings } = await resume([task_id]);
          open({ task_id: (kind ? landings[0] : tasks[0]?.task_id) ?? task_id });
        },
      };
    case "undo": {
      const others = `It was merged together with ${plural(undoes - 1, "other task")}. All of that is undone.`;
      return {
        label: "Undo the merge",
        asking: undoes > 1 && !kind ? { lines: [others] } : undefined,
        run: () => undo(task_id),
      };
    }
    case "dismiss":
      return {
        label: "Dismiss",
        run: () => ask("dismiss", { task_id }).then(() => "Dismissed. Its record and its work are kept."),
      };
    case "stop":
      return { label: "Stop", run: async () => void (await call("stop_task", { task_id })) };
    case "discard":
      return { label: "Discard", run: () => discard(row) };
    default:
      return undefined;
  }
}

function OfferButton({ offer, row, action }: Acting & { offer: Offer }): JSX.Element | null {
  const button = buttonFor(offer, row);
  if (!button) return null;
  const { label, asking, run } = button;
  const work = async (): Promise<string | void> => {
    const answer = asking ? await askUser({ title: row.name, yes: label, ...asking }) : { value: "" };
    return answer ? run(answer.value) : CANCELLED;
  };
  const isDanger = offer.do === "stop" || offer.do === "discard";
  return (
    <Button
      kind={isDanger ? "danger" : offer.isAdvised && !offer.task ? "primary" : undefined}
      isOff={action.isBusy}
      onClick={() => action.act(work)}
    >
      {label}
    </Button>
  );
}

function adviceFor({ row, action }: Acting): JSX.Element | false {
  const offer = row.offers.find(({ isAdvised }) => isAdvised);
  if (offer) return <OfferButton offer={offer} row={row} action={action} />;
  if (row.state === "look") return <a href={`#${row.task_id}`}>Read its changes, and decide</a>;
  return row.state === "failed" && <MessageBox row={row} action={action} />;
}

/** For a list: what the report advises, or else a message. Work that needs a look first has its own page for that. */
export function WayOn({ row }: { row?: ConversationView }): JSX.Element {
  const action = useAction();
  return (
    <>
      {row && adviceFor({ row, action })}
      <Outcome outcome={action.outcome} />
    </>
  );
}

export function Actions({ row, changes }: { row: ConversationView; changes: Loaded<Review> }): JSX.Element {
  const action = useAction();
  // Among the other buttons, a merge and its conflicts would read as being about the branch.
  const mergeInstead = row.offers.find(({ insteadOf }) => insteadOf !== undefined);
  const renderOffer = (offer: Offer): JSX.Element =>
    offer.do === "merge" ? (
      <MergeButtons key="merge" row={row} isAdvised={offer.isAdvised} changes={changes} action={action} />
    ) : (
      <OfferButton
        key={[offer.do, offer.option, offer.task].join()}
        offer={offer}
        row={row}
        action={action}
      />
    );
  return (
    <div class="stack">
      <MessageBox row={row} action={action} />
      <div class="bar" role="group" aria-label="Actions">
        {row.offers.filter((offer) => offer !== mergeInstead).map(renderOffer)}
        {mergeInstead && (
          <>
            <p class="soft">
              {escapeControls(`It is meant for ${mergeInstead.insteadOf}. To put it in your files instead:`)}
            </p>
            {renderOffer(mergeInstead)}
          </>
        )}
      </div>
      <Outcome outcome={action.outcome} />
    </div>
  );
}
