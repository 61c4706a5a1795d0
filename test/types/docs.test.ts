import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import memoize from 'lodash/memoize.js';
import { expect, test } from 'vitest';
import { pages } from './pages.js';

const links = pages.flatMap(({ path, text }) =>
  [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, link, anchor]) => ({
    page: path,
    target: link ? join(dirname(path), link) : path,
    anchor,
  })),
);

test('every link in the manual leads to a file and a heading', () => {
  const anchorsOf = memoize((path: string) =>
    [...readFileSync(path, 'utf8').matchAll(/^#+ (.*)/gm)].map(([, title = '']) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    ),
  );
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('a page that is packed links only to files that are packed', () => {
  // npm packs the first three whatever `files` says.
  const packed = ['package.json', 'README.md', 'LICENSE', ...JSON.parse(readFileSync('package.json', 'utf8')).files];
  const isPacked = (path: string) => packed.some((entry) => `${path}/`.startsWith(`${entry}/`));
  const shipped = links.filter(({ page }) => isPacked(page));
  expect(shipped.map(({ page }) => page)).toEqual(expect.arrayContaining(['README.md', 'docs/syncers.md']));
  expect(shipped.filter(({ target }) => !isPacked(target))).toEqual([]);
});
