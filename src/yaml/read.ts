import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { getSystemErrorMap } from 'node:util';
import { refuseContentAsPath } from '../support/content-as-path.js';
import { messageOf } from '../support/errors.js';
import { getOwn } from '../support/json.js';
import { InputError, UnreadableError } from './input-error.js';
import { inputLimits } from './limits.js';
import { objectsIn, type InputObject } from './objects.js';
import { YamlSource } from './source.js';

type Chunks = AsyncIterable<Uint8Array | string>;

const stdinName = '<stdin>';

/**
 * Reads objects as `kubectl -f` does, from files, from the `.yaml`, `.yml` and `.json` files directly in a folder, and
 * from standard input for `-`. Throws an `InputError` at the first fault.
 */
export async function readInputs(sources: readonly string[], stdin?: Chunks): Promise<InputObject[]> {
  if (sources.indexOf('-') !== sources.lastIndexOf('-')) throw new InputError(stdinName, 'it can be read only once');
  const objects: InputObject[][] = [];
  for (const source of sources) {
    if (source === '-') objects.push(await readObjects(stdinName, stdin ?? process.stdin));
    else for (const file of await filesOf(source)) objects.push(await readObjects(file, createReadStream(file)));
  }
  return objects.flat();
}

/** The files that a path other than `-` stands for. */
export async function filesOf(path: string): Promise<string[]> {
  // A private file's URL holds a token, so it is not quoted.
  if (/^https?:\/\//.test(path)) throw new InputError('<url>', 'URLs are not fetched: pipe the content to "-f -"');
  if (!(await isFolder(path))) return [path];
  const files: string[] = [];
  for (const name of (await readdir(path).catch(unreadable(path))).sort()) {
    const file = join(path, name);
    if (/\.(ya?ml|json)$/.test(name) && !(await isFolder(file))) files.push(file);
  }
  if (files.length === 0) throw new InputError(path, 'the folder has no .yaml, .yml or .json file');
  return files;
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(unreadable(path))).isDirectory();
}

async function readObjects(file: string, chunks: Chunks): Promise<InputObject[]> {
  return objectsIn(new YamlSource(file, await readUpToLimit(chunks).catch(unreadable(file))));
}

/** Stops as soon as the input is over the limit, so that an endless one is refused too. */
async function readUpToLimit(chunks: Chunks): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    const part = Buffer.from(chunk);
    parts.push(part);
    if ((size += part.length) > inputLimits.bytes) break;
  }
  return Buffer.concat(parts);
}

function unreadable(file: string): (error: unknown) => never {
  return (error) => {
    refuseContentAsPath('input', file);
    throw new UnreadableError(file, getSystemErrorMap().get(Number(getOwn(error, 'errno')))?.[1] ?? messageOf(error));
  };
}
