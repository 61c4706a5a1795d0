import { existsSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { defineOperator, type Operator } from '../dsl/operator.js';
import { withPeers } from '../dsl/peers.js';
import { messageOf } from '../support/errors.js';
import { getOwn, isObject } from '../support/json.js';
import { placesIn } from '../support/stack.js';
import { InvalidError } from './failure.js';
import { findModule } from './module-path.js';

const ourCode = fileURLToPath(new URL('..', import.meta.url));

// These errors mean that Node could not read or link the files. No code has run yet, so it is safe to try jiti.
const notNative =
  /^ERR_(MODULE_NOT_FOUND|UNKNOWN_FILE_EXTENSION|UNSUPPORTED_|INVALID_TYPESCRIPT|IMPORT_A)|^MODULE_NOT_FOUND/;

/** The default export of a MODULE argument. Any fault in the module is reported with its file and line. */
export async function loadOperator(given: string): Promise<Operator> {
  const file = findModule(given);
  try {
    return operatorIn(await importModule(file));
  } catch (error) {
    throw new InvalidError([describeFault(error, file)]);
  }
}

async function importModule(file: string): Promise<unknown> {
  const isTypeScript = file.endsWith('ts');
  if (!isTypeScript || getOwn(process.features, 'typescript')) {
    try {
      return await import(pathToFileURL(file).href);
    } catch (error) {
      // Try jiti after a syntax error too. It names the place, and never takes an imported type for a missing export.
      const isSyntax =
        error instanceof SyntaxError && (isTypeScript || !/export named|Named export/.test(error.message));
      if (!isSyntax && !notNative.test(String(getOwn(error, 'code')))) throw error;
    }
  }
  const { createJiti } = await import('jiti');
  const alias = { 'kube-syncer/testing': join(ourCode, 'testing/index.js'), 'kube-syncer': join(ourCode, 'index.js') };
  return await createJiti(file, { alias, fsCache: cacheFolder(dirname(file)) }).import(file);
}

/** Caches compiled code in the project or not at all, because other users can write to a temporary folder. */
function cacheFolder(folder: string): string | false {
  if (!existsSync(join(folder, 'package.json'))) return dirname(folder) !== folder && cacheFolder(dirname(folder));
  return existsSync(join(folder, 'node_modules')) && join(folder, 'node_modules/.cache/jiti');
}

function operatorIn(exports: unknown): Operator {
  const first = getOwn(exports, 'default');
  // TypeScript's CommonJS output has its default export one level down.
  const exported = getOwn(first, 'default') ?? first;
  if (isObject(exported) && 'controllers' in exported)
    return withPeers(defineOperator(exported as unknown as Operator));
  const problem = exported === undefined ? 'there is no default export' : 'the default export is not an operator';
  throw new Error(`${problem}: end the module with "export default defineOperator({ name, controllers })"`);
}

function describeFault(error: unknown, file: string): string {
  const message = messageOf(error);
  const [, problem, place] = /^ParseError: ([^]*?)\s*\n\s*(.+:\d+:\d+)\s*$/.exec(message) ?? [];
  if (problem && place) return `${shortPath(place)}: syntax error: ${problem}`;
  const [, missing, importer] = /^(Cannot find module .*)\nRequire stack:\n- (.*)/.exec(message) ?? [];
  if (missing && importer) return `${shortPath(importer)}: ${missing}`;
  // A declaration's error already names its place, which must not be printed twice.
  return `${shortPath(authorsFrame(error) ?? file)}: ${message.replace(/\) at .+?:\d+: /, '): ')}`;
}

/** The innermost `file:line` of a stack that is in the author's own code. */
function authorsFrame(error: unknown): string | undefined {
  return placesIn(error).find((place) => !place.startsWith(ourCode) && !place.includes(`${sep}node_modules${sep}`));
}

function shortPath(path: string): string {
  const short = relative('.', path);
  return short.startsWith('..') ? path : short;
}
