import { readdirSync, readFileSync } from 'node:fs';

/** Every page of the manual. */
export const pages = [
  'README.md',
  'CONTRIBUTING.md',
  ...readdirSync('docs').map((page) => `docs/${page}`),
  ...readdirSync('syncers').map((operator) => `syncers/${operator}/README.md`),
].map((path) => ({ path, text: readFileSync(path, 'utf8') }));
