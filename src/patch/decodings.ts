// A value can turn up encoded. Messages are short and Secrets can be large, so the message is decoded in every way
// that could apply, and the Secrets are left as they are.

/** The bytes that a text, or a part of it, stands for in one encoding. */
export interface Decoding {
  readonly bytes: Buffer;
  /** How many bytes in a row must come from a value to count as a part of it. */
  readonly shortestRun: number;
  /** The range of the text that spells this range of the bytes. */
  readonly spanOf: (from: number, to: number) => [start: number, end: number];
}

/** A parser quotes a snippet of its input, and `mutate` may copy one line of a value, so this many characters count. */
export const shortestFragment = 8;

const jsonEscape = /(?:\\ud[89ab][\da-f]{2})?\\u[\da-f]{4}|\\["\\/bfnrt]/giy;
const percentEscape = /%[\da-f]{2}/giy;

export function decodingsOf(text: string): Decoding[] {
  const decodings = [unescaped(text), ...base64Decodings(text)];
  if (text.includes('\\')) decodings.push(unescaped(text, jsonEscape));
  if (text.includes('%')) decodings.push(unescaped(text, percentEscape));
  // A form or a query spells a space as a plus.
  if (text.includes('+')) decodings.push(unescaped(text.replaceAll('+', ' '), percentEscape));
  return decodings;
}

function unescaped(text: string, escape?: RegExp): Decoding {
  const bytes = Buffer.alloc(Buffer.byteLength(text));
  const starts = new Uint32Array(bytes.length + 1).fill(text.length);
  let length = 0;
  for (let at = 0; at < text.length;) {
    if (escape) escape.lastIndex = at;
    const escaped = escape?.exec(text)?.[0];
    const code = text.codePointAt(at) ?? 0;
    let size = 1;
    if (escaped?.startsWith('%')) bytes[length] = parseInt(escaped.slice(1), 16);
    else if (escaped) size = bytes.write(JSON.parse(`"${escaped.toLowerCase()}"`) as string, length);
    else if (code < 0x80) bytes[length] = code;
    else size = bytes.write(String.fromCodePoint(code), length);
    while (size-- > 0) starts[length++] = at;
    at += escaped?.length ?? (code > 0xffff ? 2 : 1);
  }
  const spanOf: Decoding['spanOf'] = (from, to) => [starts[from] ?? 0, starts[to] ?? text.length];
  return { bytes: bytes.subarray(0, length), shortestRun: shortestFragment, spanOf };
}

/** A quote can begin anywhere in base64's groups of four characters, so each start is tried. */
function base64Decodings(text: string): Decoding[] {
  return [...text.matchAll(/[\w+/-]{8,}=*/g)].flatMap(({ 0: word, index }) =>
    [0, 1, 2, 3]
      .filter((skipped) => word.length - skipped >= shortestFragment)
      .map((skipped): Decoding => {
        const bytes = Buffer.from(word.slice(skipped), 'base64');
        const spanOf: Decoding['spanOf'] = (from, to) => [
          index + skipped + Math.floor((from * 4) / 3),
          to === bytes.length ? index + word.length : index + skipped + Math.ceil((to * 4) / 3),
        ];
        return { bytes, shortestRun: (shortestFragment * 3) / 4, spanOf };
      }),
  );
}
