import { catchError, concat, defer, ignoreElements, of } from "rxjs";
import { explain } from "../system/failure.js";
import { log } from "../task/events.js";
import { applyCeiling } from "../task/run/apply-ceiling.js";
import { conclude, start } from "../task/run/run-task.js";
import { stage, type Stage } from "../task/run/run.js";
import { land } from "./land.js";
import type { LandingRun } from "./port.js";

/** A landing's life. It uses no model, and what it writes is always a tree that passed. */
export const runLanding = (run: LandingRun): Stage =>
  concat(
    start(run),
    applyCeiling(run),
    stage(run, "not_landed", () => land(run)),
    defer(() => run.site.close()).pipe(
      ignoreElements(),
      catchError((error) => of(log(`could not clean up: ${explain(error)}`))),
    ),
    conclude(run),
  );
