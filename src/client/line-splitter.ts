const newline = 0x0a;

/** Cuts a byte stream into lines. A line is decoded only when whole, so a chunk may end in mid-character. */
export class LineSplitter {
  readonly #pieces: Buffer[] = [];

  constructor(private readonly onLine: (line: string) => void) {}

  /** Whether a line has begun and not ended. */
  get midLine(): boolean {
    return this.#pieces.length > 0;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, start)) {
      const line = this.midLine
        ? Buffer.concat([...this.#pieces.splice(0), chunk.subarray(start, end)]).toString()
        : chunk.toString('utf8', start, end);
      start = end + 1;
      if (line !== '') this.onLine(line);
    }
    if (start < chunk.length) this.#pieces.push(chunk.subarray(start));
  }
}
