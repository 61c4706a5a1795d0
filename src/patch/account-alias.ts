import type { KubeObject } from '../kinds/wire.js';
import { clone, isObject, valueAt, type JsonObject } from '../support/json.js';

// The server keeps a pod's `serviceAccountName` and its old alias `serviceAccount` equal, and restores either from the
// other. So the alias is hidden from `mutate`, and afterwards follows whichever of the two the author set.

const podSpecs = [['spec'], ['spec', 'template', 'spec'], ['spec', 'jobTemplate', 'spec', 'template', 'spec']];

function isAliased(spec: unknown): spec is JsonObject {
  return (
    isObject(spec) &&
    'containers' in spec &&
    'serviceAccount' in spec &&
    spec['serviceAccount'] === spec['serviceAccountName']
  );
}

export function withoutAccountAlias(current: KubeObject): KubeObject {
  const path = podSpecs.find((candidate) => isAliased(valueAt(current, candidate)));
  if (!path) return current;
  const copy = clone(current);
  delete (valueAt(copy, path) as JsonObject)['serviceAccount'];
  return copy;
}

export function restoreAccountAlias(desired: KubeObject, current: KubeObject): void {
  for (const path of podSpecs) {
    const [before, after] = [valueAt(current, path), valueAt(desired, path)];
    if (!isAliased(before) || !isObject(after)) continue;
    const isNameUntouched = after['serviceAccountName'] === before['serviceAccountName'];
    if (!('serviceAccount' in after)) {
      if (isNameUntouched) after['serviceAccount'] = before['serviceAccount'];
    } else if (isNameUntouched || !('serviceAccountName' in after)) {
      after['serviceAccountName'] = after['serviceAccount'];
    }
  }
}
