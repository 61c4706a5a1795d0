import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';
import { beforeAll, expect, test } from 'vitest';
import { compilerOptions, entryPoints, readApi, type Entry } from '../../scripts/reference/api.js';
import { referencePage } from '../../scripts/reference/page.js';
import { sharedHost } from '../helpers/typescript.js';

const host = sharedHost();

let api: Entry[];
beforeAll(() => void (api = readApi(ts.createProgram(Object.values(entryPoints), compilerOptions, host))), 120_000);

const everything = () =>
  api.flatMap((entry) => [
    entry,
    ...entry.members.map((member) => ({ ...member, name: `${entry.name}.${member.name}` })),
  ]);

test('docs/reference.md is what `npm run docs:reference` writes', () => {
  expect(readFileSync('docs/reference.md', 'utf8')).toBe(referencePage(api));
});

test('everything that users call has an example', () => {
  const withMethods = ['Kind', 'Operations', 'Engine', 'Manager', 'ControlPlane'];
  const others = [
    'FakeClock',
    'TerminalError',
    'coreSchemas',
    'Operator.permissions',
    'ControllerSpec.selector',
    'ListsSpec.selector',
  ];
  const called = [
    ...api.filter(({ category }) => category === 'function').map(({ name }) => name),
    ...api
      .filter(({ name }) => withMethods.includes(name))
      .flatMap(({ name, members }) =>
        members.filter(({ isFunction }) => isFunction).map((member) => `${name}.${member.name}`),
      ),
    ...others,
  ];
  const withExample = everything()
    .filter(({ examples }) => examples.length > 0)
    .map(({ name }) => name);
  expect(called).toEqual(expect.arrayContaining(['merge', 'Kind.owns', 'Engine.sync', 'Manager.run']));
  expect(called.filter((name) => !withExample.includes(name))).toEqual([]);
});

test('every example compiles', () => {
  // An interface repeats the members that it inherits, so each example is taken once.
  const examples = new Map(everything().flatMap(({ name, examples }) => examples.map((code) => [code, name] as const)));
  const files = new Map(
    [...examples].map(([code, name], index) => [resolve(`test/types/${name}.${index}.ts`), withImports(code)]),
  );
  const withExamples: ts.CompilerHost = {
    ...host,
    getSourceFile: (file, options) =>
      files.has(file) ? ts.createSourceFile(file, files.get(file)!, options) : host.getSourceFile(file, options),
  };
  const program = ts.createProgram([...files.keys(), 'test/types/example-names.ts'], compilerOptions, withExamples);
  const diagnostics = [...files.keys()].flatMap((file) => {
    const source = program.getSourceFile(file);
    return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)];
  });
  expect(files.size).toBeGreaterThan(30);
  expect(ts.formatDiagnostics(diagnostics, host)).toBe('');
}, 240_000);

/** An example as a module, with imports of the exports that it uses and does not declare itself. */
function withImports(code: string): string {
  const ownImports = code.match(/^import .*$/gm) ?? [];
  const words = new Set(code.match(/\w+/g));
  const isDeclared = (name: string) =>
    new RegExp(`^(?:export |declare |async )*(?:const|let|function|class|interface|type) ${name}\\b`, 'm').test(code) ||
    ownImports.some((line) => line.match(/\w+/g)?.includes(name));
  const imports = api
    .filter(({ name, module }) => module && words.has(name) && !isDeclared(name))
    .map(({ name, module, isValue }) => `import ${isValue ? '' : 'type '}{ ${name} } from '${module}';`);
  return `${imports.join(' ')} export {};\n${code}\n`;
}
