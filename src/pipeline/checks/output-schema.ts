import { EMPTY, of } from "rxjs";
import { fail } from "../../task/events.js";
import type { Check } from "../until-accepted.js";

const MISSING = "It ended without the output that output_schema asks for.";

export const outputSchema: Check = {
  after: ({ task: { state } }) =>
    !state.spec.kind && state.spec.options.output_schema && state.structuredOutput === undefined
      ? of(fail("no_output", MISSING))
      : EMPTY,
};
