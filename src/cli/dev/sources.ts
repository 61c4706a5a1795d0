import { readFileSync, unwatchFile, watchFile, type Stats } from 'node:fs';
import { dirname, resolve } from 'node:path';

const relativeImport = /\b(?:from|import|require)\s*\(?\s*['"](\.{1,2}(?:\/[^'"\n]*)?)['"]/g;
const pollMs = 200;

/**
 * A module, and every path that its relative imports could mean, whether or not it exists yet. They are found in the
 * text, as a module with a syntax error cannot be asked.
 */
function sourcesOf(module: string): Set<string> {
  const files = new Set([module]);
  for (const file of files) {
    for (const [, specifier = ''] of textOf(file).matchAll(relativeImport)) {
      const path = resolve(dirname(file), specifier);
      const endings = /\.([cm]?[jt]s|json)$/.test(path) ? [''] : ['.ts', '.js', '/index.ts', '/index.js'];
      for (const ending of endings) files.add(path + ending);
      if (/\.[cm]?js$/.test(path)) files.add(path.replace(/js$/, 'ts'));
    }
  }
  return files;
}

function textOf(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

/** Calls back when a module, a file that it imports or one of the others is saved. Gives a function that stops watching. */
export function watchSources(module: string, others: readonly string[], onSave: (file: string) => void): () => void {
  // Polling also sees an editor that saves by renaming, and a folder that is mounted into a container.
  const files = new Set([...sourcesOf(module), ...others]);
  for (const file of files) {
    watchFile(file, { interval: pollMs }, (now: Stats, before: Stats) => {
      if (now.mtimeMs !== before.mtimeMs || now.size !== before.size) onSave(file);
    });
  }
  return () => files.forEach((file) => unwatchFile(file));
}
