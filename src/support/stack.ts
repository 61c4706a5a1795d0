import { fileURLToPath } from 'node:url';

// Also takes the bare `file:line` with which Node begins the stack of a syntax error.
const frame = /(?:^|\(|at (?:async )?)((?:file:\/\/|\/|[A-Z]:\\).*?):(\d+)(?::\d+\)?)?$/gm;

/** The `file:line` of each frame of an error's stack, the innermost first. */
export function placesIn(error: unknown): string[] {
  const stack = error instanceof Error ? (error.stack ?? '') : '';
  return [...stack.matchAll(frame)].map(([, file = '', line]) => `${pathOf(file)}:${line}`);
}

function pathOf(file: string): string {
  try {
    return file.startsWith('file:') ? fileURLToPath(file) : file;
  } catch {
    // The error's message is part of its stack, and can hold anything.
    return file;
  }
}
