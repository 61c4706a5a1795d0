import type { Fault } from 'kube-syncer';
import type { Mirror } from '../../schemas/mirror.js';

export function validate({ metadata, spec: { selector, targets } }: Mirror): Fault[] {
  const faults = targets.flatMap(({ namespace, cluster = 'default' }, position): Fault[] => {
    const path = ['spec', 'targets', position];
    if (namespace === metadata.namespace && cluster === 'default') return [{ path, message: 'holds the sources' }];
    const first = targets.findIndex(
      (other) => other.namespace === namespace && (other.cluster ?? 'default') === cluster,
    );
    return first < position ? [{ path, message: 'is listed twice' }] : [];
  });
  if (Object.keys(selector.matchLabels ?? {}).length === 0 && !selector.matchExpressions?.length) {
    faults.push({ path: ['spec', 'selector'], message: 'is empty, which would copy every Secret of the namespace' });
  }
  return faults;
}
