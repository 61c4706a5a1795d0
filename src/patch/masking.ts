import type { KubeObject } from '../kinds/wire.js';
import { isObject } from '../support/json.js';

export const mask = '***';

// Shorter values match ordinary words too often to be found inside other text.
const shortestValue = 4;
// A parser quotes a snippet of its input, and a `mutate` may copy one line of a value, so a run this long counts.
const fragment = 8;

/** Every spelling in which the Secrets' values could turn up, longest first. */
export function spellingsOf(secrets: Iterable<KubeObject>): string[] {
  const given = new Set(
    [...secrets].flatMap((secret) =>
      [secret['data'], secret['stringData']].filter(isObject).flatMap(Object.values).map(String),
    ),
  );
  const spellings = new Set<string>();
  // A draft may hold plain text where base64 belongs, so each value is taken both ways.
  for (const plain of [...given].flatMap((value) => [value, Buffer.from(value, 'base64').toString()])) {
    if (plain.trim().length < shortestValue) continue;
    const bytes = Buffer.from(plain);
    spellings.add(plain).add(plain.trim()).add(bytes.toString('base64'));
    spellings.add(JSON.stringify(plain).slice(1, -1)).add(encodeURIComponent(bytes.toString()));
    // Behind a prefix, as in a basic-auth header, the value can start at any of base64's three alignments.
    for (const shifted of [1, 2].map((offset) => bytes.subarray(offset).toString('base64')))
      if (shifted.length >= fragment) spellings.add(shifted);
  }
  return [...spellings].sort((a, b) => b.length - a.length);
}

/** Gives a function that masks the values, and fragments of them, in any of these texts. It reads each value once. */
export function maskerFor(texts: Iterable<string>, values: readonly string[]): (text: string) => string {
  const shown = new Set<string>();
  for (const text of texts) forEachRun(text, (run) => shown.add(run));
  const leaked = new Set<string>();
  for (const value of values) forEachRun(value, (run) => shown.has(run) && leaked.add(run));
  const short = values.filter(({ length }) => length < fragment);

  return (text) => {
    const hidden = new Uint8Array(text.length);
    if (leaked.size > 0) forEachRun(text, (run, at) => leaked.has(run) && hidden.fill(1, at, at + fragment));
    for (const value of short) {
      for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1))
        hidden.fill(1, at, at + value.length);
    }
    if (!hidden.includes(1)) return text;
    return text.replace(/[^]/g, (character, at: number) => (hidden[at] ? (hidden[at - 1] ? '' : mask) : character));
  };
}

export function maskWholeValues(text: string, values: readonly string[]): string {
  return values.reduce((masked, value) => (value.length < fragment ? masked : masked.replaceAll(value, mask)), text);
}

function forEachRun(text: string, visit: (run: string, at: number) => unknown): void {
  for (let at = 0; at + fragment <= text.length; at++) visit(text.slice(at, at + fragment), at);
}
