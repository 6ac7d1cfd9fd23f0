import type { Git } from "./git.js";

export interface Blob {
  path: string;
  id: string;
  size: number;
}

const BATCH_BYTES = 8 * 1024 * 1024;

/** The given files with their sizes, without those whose object is missing or is no blob. */
export async function sized(git: Git, files: Omit<Blob, "size">[]): Promise<Blob[]> {
  if (files.length === 0) return [];
  const lines = await git.lines(["cat-file", "--batch-check"], {
    input: files.map(({ id }) => `${id}\n`).join(""),
  });
  return files.flatMap((file, at) => {
    const [, type, size] = lines[at]?.split(" ") ?? [];
    return type === "blob" ? { ...file, size: Number(size) } : [];
  });
}

/** Each file of the trees, once. */
export async function blobsOf(git: Git, trees: string[]): Promise<Blob[]> {
  const blobs = new Map<string, Blob>();
  for (const tree of new Set(trees))
    for (const entry of await git.fields(["ls-tree", "-r", "-l", "-z", tree])) {
      const [, id, size, path = ""] = /^\d+ blob (\S+) +(\d+)\t(.*)$/s.exec(entry) ?? [];
      if (id) blobs.set(id, { path, id, size: Number(size) });
    }
  return [...blobs.values()];
}

/** The content of a file, named as `tree:path`, unless it is missing or longer than `maxBytes`. */
export async function readBlob(git: Git, name: string, maxBytes: number): Promise<Buffer | undefined> {
  const { code, stdout, isCut } = await git.run(["cat-file", "blob", name], { accept: [128], maxBytes });
  return code === 0 && !isCut ? stdout : undefined;
}

/** Reads the blobs a few megabytes at a time. */
export async function* readBlobs(git: Git, blobs: Blob[]): AsyncGenerator<[Blob, Buffer]> {
  for (let next = 0; next < blobs.length;) {
    const first = next;
    for (let bytes = 0; next < blobs.length && bytes < BATCH_BYTES;) bytes += blobs[next++]?.size ?? 0;
    const batch = blobs.slice(first, next);
    const { stdout } = await git.run(["cat-file", "--batch"], {
      input: batch.map(({ id }) => `${id}\n`).join(""),
    });
    let at = 0;
    for (const blob of batch) {
      const start = stdout.indexOf("\n", at) + 1;
      yield [blob, stdout.subarray(start, start + blob.size)];
      at = start + blob.size + 1;
    }
  }
}
