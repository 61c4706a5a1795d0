import { diffLines } from 'diff';
import jsonPatch from 'fast-json-patch';
import type { Plan } from 'kube-syncer';
import { colors, detail } from './screen.js';

/** Prints each changed field of a plan, and of a text only the lines that differ. */
export function showPlan({ changes }: Plan): void {
  for (const { action, kind, name, before, after, patch, restarts } of changes) {
    detail(`${action} ${kind} ${name}${restarts ? colors.yellow('  (restarts its pods)') : ''}`);
    for (const { path } of patch) {
      detail(colors.dim(`  ${path}`));
      for (const { added, removed, value } of diffLines(textAt(before, path), textAt(after, path))) {
        if (!added && !removed) continue;
        for (const line of value.trimEnd().split('\n')) {
          detail(added ? colors.green(`    + ${line}`) : colors.red(`    - ${line}`));
        }
      }
    }
  }
}

function textAt(object: unknown, path: string): string {
  const value: unknown = jsonPatch.getValueByPointer(object, path);
  return typeof value === 'string' ? value : (JSON.stringify(value) ?? '');
}
