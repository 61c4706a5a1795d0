import { fileURLToPath } from 'node:url';

// The message is part of the stack and may quote a Secret, so only a line that is a whole frame counts.
const frame = /^\s+at (?:async )?(?:.*? \()??((?:file:\/\/|\/|[A-Z]:\\).*?):(\d+):\d+\)?$/;
// Node begins the stack of a syntax error with a bare `file:line`.
const heading = /^((?:file:\/\/|\/|[A-Z]:\\).*):(\d+)$/;

/** The `file:line` of each frame of an error's stack, the innermost first. */
export function placesIn(error: unknown): string[] {
  const stack = error instanceof Error ? (error.stack ?? '') : '';
  return stack.split('\n').flatMap((text, index) => {
    const [, file, line] = (index === 0 ? heading : frame).exec(text) ?? [];
    return file === undefined ? [] : `${pathOf(file)}:${line}`;
  });
}

function pathOf(file: string): string {
  try {
    return file.startsWith('file:') ? fileURLToPath(file) : file;
  } catch {
    // The error's message is part of its stack, and can hold anything.
    return file;
  }
}
