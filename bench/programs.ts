import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { getOwn } from '../src/support/json.js';
import type { Command } from './operator-process.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const sources = join(root, 'bench', 'operators');
const run = promisify(execFile);

/** Compiles the operators into the folder, so that plain `node` runs them against the built package. */
export async function compileOperators(folder: string): Promise<void> {
  const { default: ts } = await import('typescript');
  const compilerOptions = { target: ts.ScriptTarget.ES2023, module: ts.ModuleKind.ES2022 };
  for (const file of readdirSync(sources).filter((name) => name.endsWith('.ts'))) {
    const { outputText } = ts.transpileModule(readFileSync(join(sources, file), 'utf8'), { compilerOptions });
    writeFileSync(join(folder, file.replace(/ts$/, 'js')), outputText);
  }
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ type: 'module' }));
  const modules = join(folder, 'node_modules');
  mkdirSync(modules);
  symlinkSync(root, join(modules, 'kube-syncer'));
  for (const name of ['@kubernetes', 'lodash']) symlinkSync(join(root, 'node_modules', name), join(modules, name));
}

export function nodeCommand(folder: string, name: 'ours' | 'plain', profile?: string): Command {
  const flags = profile
    ? [
        '--cpu-prof',
        '--cpu-prof-interval=2000',
        `--cpu-prof-dir=${dirname(resolve(profile))}`,
        `--cpu-prof-name=${basename(profile)}`,
      ]
    : [];
  return [process.execPath, ...flags, join(folder, `${name}.js`)];
}

/** Builds the Go operator, or gives `undefined` where Go is missing. `scratch` takes Go's temporary files. */
export async function buildPeer(
  scratch: string,
): Promise<{ binary: string; versions: Record<string, string> } | undefined> {
  try {
    await run('go', ['version']);
  } catch (error) {
    if (getOwn(error, 'code') === 'ENOENT') return undefined;
    throw error;
  }
  console.error('Building the controller-runtime operator, which takes minutes the first time');
  const binary = join(root, 'node_modules', '.cache', 'kube-syncer-bench', 'peer');
  const options = { cwd: join(sources, 'peer'), env: { ...process.env, GOTMPDIR: scratch } };
  await run('nice', ['go', 'build', '-buildvcs=false', '-o', binary, '.'], options);
  const { stdout } = await run('go', ['version', '-m', binary]);
  const find = (pattern: RegExp): string => pattern.exec(stdout)?.[1] ?? 'unknown';
  return { binary, versions: { Go: find(/: go(\S+)/), 'controller-runtime': find(/controller-runtime\s+v(\S+)/) } };
}

/** The version of this package, or of one that it has installed. */
export function packageVersion(dependency?: string): string {
  const folder = dependency ? join(root, 'node_modules', dependency) : root;
  return String(getOwn(JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')), 'version'));
}
