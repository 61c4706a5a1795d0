/**
 * Flags for a Node process that does the work of tests. Most of its code runs too seldom to repay eager optimizing,
 * and on a busy machine the collector's helper threads only wait for each other. Other versions of Node name these
 * flags differently, and refuse to start with one that they do not know.
 */
export const v8Flags = process.version.startsWith('v20.')
  ? ['--interrupt-budget=500000', '--no-turbo-inlining', '--single-threaded-gc']
  : [];
