import { distance } from 'fastest-levenshtein';

/** ` (did you mean "x"?)` when a known word is close to the given one, else an empty string. */
export function didYouMean(word: string, known: Iterable<string>): string {
  let best: string | undefined;
  let least = Math.max(2, Math.floor(word.length / 3)) + 1;
  for (const candidate of known) {
    const edits = distance(word.toLowerCase(), candidate.toLowerCase());
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best === undefined ? '' : ` (did you mean "${best}"?)`;
}
