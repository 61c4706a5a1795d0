import { parse, stringify } from 'smol-toml';

type Table = Record<string, unknown>;

function isTable(value: unknown): value is Table {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isTable(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sorted(value[key])]));
}

/** Writes TOML text or an object in one canonical form, so that equivalent settings give the same text. */
export function toToml(config: unknown, security?: Table): string {
  // Integers are kept apart, or 1.0 would be written as 1.
  const table: Table = parse(typeof config === 'string' ? config : stringify(config ?? {}), { integersAsBigInt: true });
  if (security) table.security = { ...(isTable(table.security) ? table.security : {}), ...security };
  return stringify(sorted(table), { numbersAsFloat: true });
}
