import { createRequire } from 'node:module';
import type { Ajv, FormatDefinition } from 'ajv';
import type { RE2JS } from 're2js';

// Loaded on first use, and synchronously: many operators never need one or the other.
const require = createRequire(import.meta.url);

export function loadAjv(): typeof Ajv {
  return (require('ajv') as { Ajv: typeof Ajv }).Ajv;
}

/** Whether a text is a day of the calendar, such as 2024-02-29. */
export function isDate(text: string): boolean {
  const { fullFormats } = require('ajv-formats/dist/formats.js') as { fullFormats: { date: FormatDefinition<string> } };
  return (fullFormats.date.validate as (text: string) => boolean)(text);
}

/** Compiles a pattern as the server does: RE2, which matches in linear time. Throws if it is not valid there. */
export function compilePattern(pattern: string): { test(text: string): boolean; toString(): string } {
  const compiled = (require('re2js') as { RE2JS: typeof RE2JS }).RE2JS.compile(pattern);
  // ajv tells patterns apart by their text.
  return { test: (text) => compiled.matcher(text).find(), toString: () => pattern };
}
