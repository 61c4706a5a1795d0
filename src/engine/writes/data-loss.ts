import { isSecret } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { valueAt } from '../../support/json.js';
import { dataLost } from '../removal/consequences.js';

/** Whether a patch erases a Secret's value, or takes other data along. */
export function erasesData(before: KubeObject, after: KubeObject): boolean {
  return [...changedValues(before, after).values()].includes('') || dataLost(before, after) !== undefined;
}

/** The new values of a Secret's keys that do not stay as they are. An empty text stands for one that is removed. */
export function changedValues(before: KubeObject, after: KubeObject): Map<string, unknown> {
  const changed = new Map<string, unknown>();
  for (const [key, value] of Object.entries(isSecret(before) ? (before['data'] ?? {}) : {})) {
    const next = valueAt(after, ['data', key]) ?? '';
    if (value && next !== value) changed.set(key, next);
  }
  return changed;
}
