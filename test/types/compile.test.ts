import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { compileErrors, sharedHost } from '../helpers/typescript.js';
import { pages } from './pages.js';

const host = sharedHost();

test('the type tests compile, and each line that must not is refused', () => {
  expect(compileErrors('test/types/tsconfig.json', host)).toBe('');
}, 240_000);

test('the errors for common slips say what to do', () => {
  // Inside the checkout, so that the file finds its dependencies.
  const folder = mkdtempSync(resolve('node_modules/.slips-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const slips = `import { ConfigMap, Deployment, merge, Namespace } from 'kube-syncer';
    Namespace.owns(ConfigMap, { name: () => 'a', async mutate() {} });
    Namespace.owns(ConfigMap, { name: ({ item }) => item.trim(), each: ({ owner }) => [owner.kind], mutate() {} });
    Namespace.owns(Deployment, { name: () => 'a', mutate: ({ spec }) => merge(spec.template.spec, { containers: [{ name: 'a', imagee: 'b' }] }) });`;
  writeFileSync(join(folder, 'slips.mts'), slips);
  const project = { extends: resolve('tsconfig.json'), include: [], files: ['slips.mts'] };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify(project));

  const errors = compileErrors(join(folder, 'tsconfig.json'), host);
  expect(errors).toContain("Type 'Promise<void>' is not assignable to type 'NothingAndNotAsync'");
  expect(errors).toContain("Property 'trim' does not exist on type 'WriteEachAboveThisFunction'");
  // A typo deep in a merge gives one line, which names the field.
  expect(errors).toMatch(/^.*'imagee' does not exist in type .{1,400} Did you mean to write 'image'\?\n$/m);
}, 240_000);

test('every TypeScript example in the manual compiles', () => {
  // Inside the checkout, so that the examples find its dependencies.
  const folder = mkdtempSync(resolve('node_modules/.examples-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const files = pages.flatMap(({ path, text }) =>
    [...text.matchAll(/^```ts\n([^]*?)^```/gm)].map(([, code = ''], index) => {
      const file = join(folder, path, /^\/\/ (\S+\.ts)\n/.exec(code)?.[1] ?? `example-${index + 1}.ts`);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, code);
      return file;
    }),
  );
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ extends: resolve('tsconfig.json'), include: [], files }),
  );

  expect(files.length).toBeGreaterThan(10);
  expect(compileErrors(join(folder, 'tsconfig.json'), host)).toBe('');
}, 240_000);
