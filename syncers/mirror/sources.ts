import { ConfigMap, Secret, type Selector } from 'kube-syncer';
import { Mirror } from '../../schemas/mirror.js';

/** On every copy, with the namespace of its source for a value. */
export const copiedFrom = 'mirror.kube-syncer.dev/copied-from';

/** A copy is never a source, or two Mirrors could feed each other and pass a Secret on. */
function selector({ owner }: { owner: Mirror }): Selector {
  const { matchLabels, matchExpressions = [] } = owner.spec.selector;
  return { matchLabels, matchExpressions: [...matchExpressions, { key: copiedFrom, operator: 'DoesNotExist' }] };
}

export const configMaps = Mirror.lists(ConfigMap, { selector });
export const secrets = Mirror.lists(Secret, { selector });
