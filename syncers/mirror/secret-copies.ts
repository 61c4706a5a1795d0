import { Secret, type ObjectOf } from 'kube-syncer';
import { Mirror } from '../../schemas/mirror.js';
import { copiedFrom, secrets } from './sources.js';
import { fanOut, namespaces } from './targets.js';

/** A token is an identity in its own namespace, and Kubernetes manages every Secret of that type. */
export function isCopyable(secret: ObjectOf<typeof Secret>): boolean {
  return secret.type !== 'kubernetes.io/service-account-token';
}

export const secretCopies = Mirror.owns(Secret, {
  needs: { secrets, namespaces },
  each: ({ owner, needs }) => fanOut(owner, needs.namespaces, needs.secrets.filter(isCopyable)),
  independent: true,
  cluster: ({ item }) => item.target.cluster,
  namespace: ({ item }) => item.target.namespace,
  name: ({ item }) => item.source.metadata.name,
  // A Secret's type cannot be changed.
  immutable: 'recreate',
  mutate(copy, { item: { source } }) {
    copy.metadata.labels[copiedFrom] = source.metadata.namespace;
    copy.type = source.type;
    copy.data = { ...source.data };
  },
});
