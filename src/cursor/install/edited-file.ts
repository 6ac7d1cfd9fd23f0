import { isUtf8 } from "node:buffer";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { renameFile } from "../../system/disk.js";
import { decodeText, escapeOf } from "../../system/text.js";

/** A file that its owner edits by hand. Saving keeps its encoding, byte order mark, mode, and any link to it. */
export interface EditedFile {
  text: string;
  /** Returns whether the file changed. */
  save: (text: string) => boolean;
}

export function openEdited(path: string): EditedFile {
  const exists = existsSync(path);
  const bytes = exists ? readFileSync(path) : Buffer.alloc(0);
  const mark = bytes.toString("hex", 0, 3);
  const isUtf16 = /^(fffe|feff)/.test(mark);
  // Latin-1 gives back every byte of whatever legacy encoding this is.
  const isLegacy = !isUtf16 && !isUtf8(bytes);

  const encode = (text: string): Buffer => {
    if (isLegacy) return Buffer.from(text.replace(/[^\0-\xff]/g, escapeOf), "latin1");
    if (!isUtf16) return Buffer.from(mark === "efbbbf" ? `\uFEFF${text}` : text);
    const encoded = Buffer.from(`\uFEFF${text}`, "utf16le");
    return mark.startsWith("feff") ? encoded.swap16() : encoded;
  };
  const old = isLegacy ? bytes.toString("latin1") : decodeText(bytes);
  const save = (text: string): boolean => {
    if (text === old) return false;
    const target = exists ? realpathSync(path) : path;
    const draft = `${target}.${process.pid}.draft`;
    mkdirSync(dirname(target), { recursive: true });
    try {
      writeFileSync(draft, encode(text), { mode: 0o600 });
      chmodSync(draft, exists ? statSync(target).mode : 0o644);
      renameFile(draft, target);
      return true;
    } finally {
      rmSync(draft, { force: true });
    }
  };
  return { text: old, save };
}
