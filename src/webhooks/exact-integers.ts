import { lossPrefix } from '../conversion/losses.js';
import { KubeSyncerError } from '../support/errors.js';

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;
const longInteger = /^-?\d{16,}$/;

/**
 * JavaScript rounds an integer beyond 2^53, and the API server would store what a conversion returns. So each such
 * integer in the answer gets back the digits that it had in the request. Both texts must be valid JSON.
 */
export function withExactIntegers(answer: string, request: string): string {
  if (!/\d{16}/.test(answer)) return answer;
  const spellings = new Map<number, Set<string>>();
  replaceIntegers(request, (digits) => {
    spellings.set(Number(digits), (spellings.get(Number(digits)) ?? new Set()).add(digits));
    return digits;
  });
  return replaceIntegers(answer, (digits) => {
    const [exact = digits, other] = spellings.get(Number(digits)) ?? [];
    if (other) throw new KubeSyncerError('the object holds integers beyond 2^53 that JavaScript cannot tell apart');
    return exact;
  });
}

/** Replaces the long integers of a JSON text, including those in the annotations that hold hidden fields as JSON. */
function replaceIntegers(json: string, replacement: (digits: string) => string): string {
  const inToken = (token: string): string => (longInteger.test(token) ? replacement(token) : token);
  let previous = '';
  return json.replace(stringOrNumber, (token) => {
    const isHiddenFields = previous.startsWith(`"${lossPrefix}`) && token.startsWith('"[');
    previous = token;
    if (!isHiddenFields) return inToken(token);
    return JSON.stringify((JSON.parse(token) as string).replace(stringOrNumber, inToken));
  });
}
