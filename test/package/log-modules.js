// For `node --import`: appends the URL of every module that the process loads to the file named by MODULE_LOG.
import { appendFileSync } from 'node:fs';
import { createRequire, register } from 'node:module';
import { isMainThread } from 'node:worker_threads';

const log = (lines) => appendFileSync(process.env.MODULE_LOG, `${lines.join('\n')}\n`);

export function load(url, context, next) {
  log([url]);
  return next(url, context);
}

if (isMainThread) {
  register(import.meta.url);
  process.on('exit', () => log(Object.keys(createRequire(import.meta.url).cache)));
}
