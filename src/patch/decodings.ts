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

/** A way in which a format spells the characters that mean something to it. */
interface Escaping {
  /** A text without this has no such escape. */
  readonly sign: string;
  readonly pattern: RegExp;
  /** Never more bytes than the escape has. */
  readonly meaning: (escape: string) => Uint8Array;
}

/** As in JSON, Go, YAML's double quotes, a properties file and a shell. */
const backslashes: Escaping = {
  sign: '\\',
  pattern: /(?:\\ud[89ab][\da-f]{2})?\\u[\da-f]{4}|\\x[\da-f]{2}|\\[bfnrt -/:-@[-`{-~]/gi,
  meaning(escape) {
    if (/^\\x/i.test(escape)) return Buffer.from(escape.slice(2), 'hex');
    return Buffer.from(
      /^\\[a-z]/i.test(escape) ? (JSON.parse(`"${escape.toLowerCase()}"`) as string) : escape.slice(1),
    );
  },
};

const entities: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

const escapings: readonly Escaping[] = [
  backslashes,
  { sign: '%', pattern: /%[\da-f]{2}/gi, meaning: percentMeaning },
  // A form or a query spells a space as a plus.
  { sign: '+', pattern: /%[\da-f]{2}|\+/gi, meaning: percentMeaning },
  { sign: '&', pattern: /&(?:amp|lt|gt|quot|apos|#\d{1,6}|#x[\da-fA-F]{1,5});/g, meaning: entityMeaning },
  // A shell leaves its single quotes to spell one.
  { sign: "'", pattern: /'\\''|'"'"'/g, meaning: () => Buffer.from("'") },
  // SQL, YAML and CSV double a quote, a container's `env` a dollar, and an INI file a percent sign.
  ...[...`'"$%`].map((one) => ({
    sign: one + one,
    pattern: new RegExp(`[${one}]{2}`, 'g'),
    meaning: () => Buffer.from(one),
  })),
];

function percentMeaning(escape: string): Buffer {
  return escape === '+' ? Buffer.from(' ') : Buffer.from(escape.slice(1), 'hex');
}

function entityMeaning(escape: string): Buffer {
  const name = escape.slice(1, -1);
  return Buffer.from(entities[name] ?? String.fromCodePoint(Number(name.replace('#', '0'))));
}

export function decodingsOf(text: string): Decoding[] {
  const plain = asWritten(text);
  const inAnyFormat = (source: Decoding): Decoding[] => escapings.flatMap((one) => unescaped(source, one) ?? []);
  // A file with escapes of its own may be quoted in turn, in a message or in JSON.
  const quoted = unescaped(plain, backslashes);
  return [
    plain,
    ...inAnyFormat(plain),
    ...(quoted ? inAnyFormat(quoted) : []),
    ...base64Decodings(text),
    ...hexDecodings(text),
  ];
}

/** What a text was before a message quoted it. */
export function unquoted(text: string): string {
  return unescaped(asWritten(text), backslashes)?.bytes.toString() ?? text;
}

function asWritten(text: string): Decoding {
  const bytes = Buffer.from(text);
  if (bytes.length === text.length) return { bytes, shortestRun: shortestFragment, spanOf: (from, to) => [from, to] };
  const starts = new Uint32Array(bytes.length + 1).fill(text.length);
  let [at, length] = [0, 0];
  for (const character of text) {
    starts.fill(at, length, (length += Buffer.byteLength(character)));
    at += character.length;
  }
  return { bytes, shortestRun: shortestFragment, spanOf: (from, to) => [starts[from] ?? 0, starts[to] ?? text.length] };
}

/** Nothing if the source has no such escape. */
function unescaped(source: Decoding, { sign, pattern, meaning }: Escaping): Decoding | undefined {
  const escapes = source.bytes.includes(sign) ? [...source.bytes.toString('latin1').matchAll(pattern)] : [];
  if (escapes.length === 0) return undefined;
  const end = source.bytes.length;
  const [bytes, starts] = [Buffer.alloc(end), new Uint32Array(end + 1).fill(end)];
  let [at, length] = [0, 0];
  const copyUpTo = (index: number): void => {
    source.bytes.copy(bytes, length, at, index);
    while (at < index) starts[length++] = at++;
  };
  for (const { 0: escape, index } of escapes) {
    copyUpTo(index);
    const meant = meaning(escape);
    bytes.set(meant, length);
    starts.fill(at, length, (length += meant.length));
    at += escape.length;
  }
  copyUpTo(end);
  const spanOf: Decoding['spanOf'] = (from, to) => source.spanOf(starts[from] ?? 0, starts[to] ?? end);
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

function hexDecodings(text: string): Decoding[] {
  return [...text.matchAll(/[\da-f]{8,}/gi)].flatMap(({ 0: word, index }) =>
    [0, 1].map((skipped): Decoding => ({
      bytes: Buffer.from(word.slice(skipped), 'hex'),
      shortestRun: shortestFragment,
      spanOf: (from, to) => [index + skipped + 2 * from, index + skipped + 2 * to],
    })),
  );
}
