// Node 20 has these, and its types do not yet.
interface Resizable extends ArrayBuffer {
  resize(length: number): void;
}
const Resizable = ArrayBuffer as unknown as new (
  length: number,
  options: { maxByteLength: number },
) => Resizable;

/** Collects a line of many megabytes in one place, and gives that memory back at once, not at the next collection of garbage. */
export class LongLine {
  private readonly bytes: Resizable;

  constructor(maxByteLength: number) {
    this.bytes = new Resizable(0, { maxByteLength });
  }

  add(part: Buffer): void {
    const { byteLength } = this.bytes;
    this.bytes.resize(byteLength + part.length);
    new Uint8Array(this.bytes, byteLength, part.length).set(part);
  }

  take(): string {
    const text = Buffer.from(this.bytes, 0, this.bytes.byteLength).toString();
    this.bytes.resize(0);
    return text;
  }
}
