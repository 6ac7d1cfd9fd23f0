import { EMPTY } from "rxjs";
import type { Check } from "../until-accepted.js";

/** First, so that no other check gives a false reason for a folder that is gone. */
export const workspaceIntact: Check = {
  after({ workspace, task }) {
    workspace.requireIntact(task.state);
    return EMPTY;
  },
};
