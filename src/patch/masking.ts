import { decodingsOf, shortestFragment, type Decoding } from './decodings.js';
import { windowAt, WindowIndex, windowSize } from './window-index.js';

export const mask = '***';

/** Marks in `hidden` the characters of a text that have to be masked. */
export type Marker = (text: string, hidden: Uint8Array) => void;

// Shorter values match ordinary words too often to be found inside other text.
const shortestValue = 4;
// No key or name is longer, and inside other text a longer value is found by its fragments.
export const longestWholeValue = 512;

/** A growing set of secret values, which finds them in texts. */
export class SecretValues {
  /** The spellings of the shorter values, by their first characters. */
  readonly #whole = new Map<string, Set<string>>();
  /** The values that are too short to have a fragment, by their first four bytes. */
  readonly #short = new Map<number, Set<string>>();
  readonly #fragments = new WindowIndex();

  /** @param shared values that are found too. They are indexed once, however many sets share them. */
  constructor(private readonly shared?: SecretValues) {}

  /** Adds a value that is to be found by its fragments only. */
  addFragments(value: Buffer): void {
    this.#fragments.add(value);
  }

  add(value: Buffer): void {
    this.addFragments(value);
    const plain = value.length > longestWholeValue ? '' : value.toString();
    if (plain.trim().length < shortestValue) return;
    const inForm = new URLSearchParams({ '': plain }).toString().slice(1);
    const escaped = [JSON.stringify(plain).slice(1, -1), encodeURIComponent(plain), inForm];
    for (const spelling of [plain, plain.trim(), value.toString('base64'), ...escaped]) {
      const start = spelling.slice(0, shortestValue);
      this.#whole.set(start, (this.#whole.get(start) ?? new Set<string>()).add(spelling));
    }
    const bytes = Buffer.from(plain.trim());
    if (bytes.length >= shortestFragment) return;
    const start = bytes.readInt32LE();
    this.#short.set(start, (this.#short.get(start) ?? new Set<string>()).add(bytes.toString('latin1')));
  }

  /** Marks whole values that are too long to be ordinary words. */
  readonly markLongValues: Marker = (text, hidden) => this.#markWhole(text, hidden, shortestFragment);

  /**
   * Gives a marker for values and their fragments. It works on these texts only, for which it searches once. A fragment
   * for which `isKnown` holds is not marked, but a whole value always is.
   */
  markerFor(texts: Iterable<string>, isKnown?: (fragment: string) => boolean): Marker {
    const decodings = new Map([...texts].map((text) => [text, decodingsOf(text)]));
    const secret = this.#secretWindowsOf([...decodings.values()].flat().map(({ bytes }) => bytes));
    return (text, hidden) => {
      this.#markWhole(text, hidden, shortestValue);
      for (const decoding of decodings.get(text) ?? []) {
        this.#markShort(decoding, hidden);
        for (const [from, to] of runsIn(decoding, secret)) {
          if (to - from > longestWholeValue || !isKnown?.(text.slice(from, to))) hidden.fill(1, from, to);
        }
      }
    };
  }

  #secretWindowsOf(texts: readonly Buffer[]): Set<number> {
    const own = this.#fragments.sharedWith(texts);
    return this.shared ? new Set([...own, ...this.shared.#secretWindowsOf(texts)]) : own;
  }

  #markShort(decoding: Decoding, hidden: Uint8Array): void {
    if (this.shared) this.shared.#markShort(decoding, hidden);
    const { bytes, spanOf } = decoding;
    for (let at = 0; this.#short.size > 0 && at + shortestValue <= bytes.length; at++) {
      for (const value of this.#short.get(bytes.readInt32LE(at)) ?? []) {
        if (bytes.toString('latin1', at, at + value.length) === value) hidden.fill(1, ...spanOf(at, at + value.length));
      }
    }
  }

  #markWhole(text: string, hidden: Uint8Array, shortest: number): void {
    if (this.shared) this.shared.#markWhole(text, hidden, shortest);
    for (let at = 0; at + shortest <= text.length; at++) {
      for (const value of this.#whole.get(text.slice(at, at + shortestValue)) ?? []) {
        if (value.length >= shortest && text.startsWith(value, at)) hidden.fill(1, at, at + value.length);
      }
    }
  }
}

/** Where the text has a stretch that is long enough and in which every window is a secret one. */
function runsIn({ bytes, shortestRun, spanOf }: Decoding, secret: Set<number>): (readonly [number, number])[] {
  const runs = [];
  let from = 0;
  for (let offset = 0; offset <= bytes.length - windowSize + 1; offset++) {
    if (offset + windowSize <= bytes.length && secret.has(windowAt(bytes, offset))) continue;
    const to = offset - 1 + windowSize;
    if (to - from >= shortestRun) runs.push(spanOf(from, to));
    from = offset + 1;
  }
  return runs;
}

/** The text, with one mask for each stretch that a marker marks. */
export function masked(text: string, ...markers: Marker[]): string {
  const hidden = new Uint8Array(text.length);
  for (const marker of markers) marker(text, hidden);
  let [result, end] = ['', 0];
  for (let start = hidden.indexOf(1); start >= 0; start = hidden.indexOf(1, end)) {
    result += text.slice(end, start) + mask;
    end = hidden.indexOf(0, start);
    if (end < 0) return result;
  }
  return result + text.slice(end);
}
