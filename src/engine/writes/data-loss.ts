import { isSecret } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { valueAt } from '../../support/json.js';
import { dataLost } from '../removal/consequences.js';

/** Whether a patch erases a Secret's value, or takes other data along. */
export function erasesData(before: KubeObject, after: KubeObject): boolean {
  return changedValues(before, after).includes('') || dataLost(before, after) !== undefined;
}

/** What becomes of each value of a Secret that does not stay as it is. An empty text stands for one that is removed. */
export function changedValues(before: KubeObject, after: KubeObject): unknown[] {
  const stored = Object.entries(isSecret(before) ? (before['data'] ?? {}) : {}).filter(([, value]) => value);
  return stored.flatMap(([key, value]) => {
    const next = valueAt(after, ['data', key]) ?? '';
    return next === value ? [] : [next];
  });
}
