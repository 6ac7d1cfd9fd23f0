import { posix } from "node:path";
import { globMatcher } from "../system/globs.js";
import type { TaskSpec } from "../task/events.js";
import { globBase } from "../task/state.js";

const USUAL_TESTS = [
  "{test,tests,__tests__,spec,specs,e2e,__mocks__}",
  "{*.test.*,*.spec.*,*_test.*,*-test.*,*_spec.*,test.*,tests.*,test_*.py,conftest.py}",
  "test-*.{js,mjs,cjs,ts}",
  // What tests expect.
  "{testdata,fixtures,__fixtures__,__snapshots__,golden,expected,expected.*,*.snap,*.golden,*.expected}",
];

/** Whether a path is one of a task's tests. It and `prefix`, the task's directory, are from the repository's root. */
export function testMatcher(spec: TaskSpec, prefix: string): (path: string) => boolean {
  const own = spec.options.test_files;
  const matches = globMatcher(own?.length ? own : USUAL_TESTS);
  const base = posix.join(prefix, globBase(spec, "test_files"));
  return (path) => matches(posix.relative(base, path));
}
