import { lstat, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { ConfigError, messageOf } from '../../support/errors.js';

/** Contents by path. */
export type Files = Record<string, string | Uint8Array>;

/** Writes every file or none. Only the file named by `replaced` may exist already. */
export async function writeAll(directory: string, files: Files, replaced: string | undefined): Promise<string[]> {
  const names = Object.keys(files).sort();
  const taken: string[] = [];
  for (const name of names) {
    if (name !== replaced && (await lstat(join(directory, name)).catch(() => undefined))) taken.push(name);
  }
  if (taken.length > 0) {
    throw new ConfigError(`${directory} already has ${taken.join(', ')}. Nothing was written: choose another folder`);
  }

  const staged = (name: string): string => join(directory, name === replaced ? `${name}.${process.pid}.new` : name);
  const made: string[] = [];
  try {
    for (const [name, content] of Object.entries(files)) {
      const folder = await mkdir(dirname(staged(name)), { recursive: true });
      if (folder !== undefined) made.push(folder);
      const file = await open(staged(name), 'wx');
      made.push(staged(name));
      await file.writeFile(content).finally(() => file.close());
    }
    // Last, as it is the one step that cannot be undone.
    if (replaced) await rename(staged(replaced), join(directory, replaced));
  } catch (cause) {
    for (const path of made.reverse()) await rm(path, { recursive: true, force: true });
    throw new ConfigError(`cannot write to ${directory}, so nothing was written: ${messageOf(cause)}`, { cause });
  }
  return names.map((name) => join(directory, name));
}
