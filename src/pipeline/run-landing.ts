import { catchError, concat, defer, ignoreElements, of } from "rxjs";
import { log } from "../task/events.js";
import { explain } from "../task/failure.js";
import { applyCeiling } from "./apply-ceiling.js";
import { land } from "./landing/land.js";
import type { LandingRun } from "./landing/landing-run.js";
import { conclude, start } from "./run-task.js";
import { type Stage, stage } from "./run.js";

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
