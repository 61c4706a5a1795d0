import { isObject } from '../support/json.js';

const lineWidth = 100;

/** Plain JSON as a TypeScript expression. Every text ends up inside a string literal, so none can become code. */
export function sourceLiteral(value: unknown, indent = ''): string {
  const inner = `${indent}  `;
  if (Array.isArray(value))
    return enclose(
      '[',
      value.map((item) => sourceLiteral(item, inner)),
      ']',
      indent,
    );
  if (!isObject(value)) return typeof value === 'string' ? quote(value) : JSON.stringify(value ?? null);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return enclose(
    '{ ',
    fields.map(([key, field]) => `${keyLiteral(key)}: ${sourceLiteral(field, inner)}`),
    ' }',
    indent,
  );
}

function enclose(open: string, entries: string[], close: string, indent: string): string {
  if (entries.length === 0) return open.trim() + close.trim();
  const line = open + entries.join(', ') + close;
  if (indent.length + line.length <= lineWidth && !line.includes('\n')) return line;
  return [open.trim(), ...entries.map((entry) => `${indent}  ${entry},`), indent + close.trim()].join('\n');
}

function keyLiteral(key: string): string {
  // Written any other way, even in quotes, this key sets the object's prototype.
  if (key === '__proto__') return `['__proto__']`;
  return /^[A-Za-z_$][\w$]*$/.test(key) ? key : quote(key);
}

// Characters that are invisible, or that reorder what an editor shows, are spelt as escapes.
function quote(text: string): string {
  const escaped = JSON.stringify(text)
    .slice(1, -1)
    .replace(/\\.|'/g, (match) => (match === '\\"' ? '"' : match === "'" ? "\\'" : match))
    .replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
  return `'${escaped}'`;
}
