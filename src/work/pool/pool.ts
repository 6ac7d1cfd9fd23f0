import { randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { replaceWhole, syncFolder } from "../../system/disk.js";
import { removeCheckout } from "../checkout.js";
import { usualPathOf } from "../siblings.js";

/** A folder in which `setup` runs once for many tasks. It never moves, since installs hold absolute paths. */
export interface Slot {
  /** The conversation or landing that has it. */
  owner?: string;
  /** Hash of everything that the result of `setup` depends on. Absent until `setup` has passed. */
  key?: string;
  /** `setup` saw unmerged work, which may be in what it made, so no other owner gets it. */
  isPrivate?: boolean;
  lastOwner?: string;
  usedAt?: number;
}

/** The files beside a slot's folder. */
export const slotFile = (path: string, kind: "slot" | "made" | "index"): string =>
  `${usualPathOf(path)}.${kind}`;

const isFree = ({ owner, key }: Slot): boolean => owner === undefined && key !== undefined;

/** Records who has which slot. Each change is written to the disk before the slot is used. */
export class Pool {
  private readonly folder: string;

  constructor(
    home: string,
    private readonly limit: () => number,
  ) {
    this.folder = join(home, "prepared");
  }

  holds(path: string): boolean {
    return dirname(usualPathOf(path)) === this.folder;
  }

  /** Newest first. */
  all(): (Slot & { path: string })[] {
    return (existsSync(this.folder) ? readdirSync(this.folder) : [])
      .filter((name) => name.endsWith(".slot"))
      .map((name) => join(this.folder, name.replace(/\.slot$/, "")))
      .flatMap((path) => {
        const slot = this.read(path);
        return slot ? { ...slot, path } : [];
      })
      .sort((a, b) => (b.usedAt ?? 0) - (a.usedAt ?? 0));
  }

  create(owner: string): string {
    const path = join(this.folder, `p${randomBytes(5).toString("hex")}`);
    this.write(path, { owner });
    return path;
  }

  /** Prefers the slot that the owner had last, since older CLIs find a session only from its folder. */
  claim(key: string, owner: string): string | undefined {
    const fitting = this.all().filter((slot) => slot.key === key && (slot.owner ?? owner) === owner);
    const slot = fitting.find((slot) => (slot.owner ?? slot.lastOwner) === owner) ?? fitting[0];
    if (slot) this.write(slot.path, { key, owner, isPrivate: slot.isPrivate });
    return slot?.path;
  }

  markPrepared(path: string, key: string, isPrivate: boolean): void {
    this.write(path, { ...this.read(path), key, isPrivate });
  }

  /** The work that `setup` saw has landed, so others may have the slot. */
  markPublic(path: string): void {
    const slot = this.read(path);
    if (slot?.isPrivate) this.write(path, { ...slot, isPrivate: false });
  }

  /** Does nothing if the slot is no longer this owner's. */
  async release(path: string, owner: string): Promise<void> {
    const slot = this.read(path);
    if (slot?.owner !== owner) return;
    if (!slot.key || slot.isPrivate) return this.destroy(path);
    this.write(path, { key: slot.key, lastOwner: owner, usedAt: Date.now() });
    await this.trim();
  }

  /** Removes the free slots over the limit, longest unused first, and says how many. */
  async trim(limit = this.limit()): Promise<number> {
    const spare = this.all().filter(isFree).slice(limit);
    await Promise.all(spare.map(({ path }) => this.destroy(path)));
    return spare.length;
  }

  async destroy(path: string): Promise<void> {
    this.write(path, {});
    await removeCheckout(path);
    for (const kind of ["made", "index", "slot"] as const) await rm(slotFile(path, kind), { force: true });
  }

  /** A slot whose record cannot be read may hold work, and is left alone. */
  private read(path: string): Slot | undefined {
    try {
      return JSON.parse(readFileSync(slotFile(path, "slot"), "utf8")) as Slot;
    } catch {
      return undefined;
    }
  }

  private write(path: string, slot: Slot): void {
    replaceWhole(slotFile(path, "slot"), JSON.stringify(slot));
    syncFolder(this.folder);
  }
}
