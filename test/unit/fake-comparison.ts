/** A comparison of two sets of files. `edits` has the changed ones; `undefined` deletes one. */
export function fakeComparison(files, edits, { moves = {}, prefix = "" } = {}) {
  const sides = { old: files, new: { ...files, ...edits } };
  return {
    prefix,
    changes: Object.keys(edits).map((path) => ({
      path,
      isAdded: !(path in files),
      isDeleted: edits[path] === undefined,
    })),
    renames: async () => Object.entries(moves).map(([from, path]) => ({ from, path })),
    paths: async (side) => Object.keys(sides[side]).filter((path) => sides[side][path] !== undefined),
    read: async (side, path) => sides[side][path],
  };
}
