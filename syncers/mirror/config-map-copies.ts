import { ConfigMap } from 'kube-syncer';
import { Mirror } from '../../schemas/mirror.js';
import { configMaps, copiedFrom } from './sources.js';
import { fanOut, namespaces } from './targets.js';

export const configMapCopies = Mirror.owns(ConfigMap, {
  needs: { configMaps, namespaces },
  each: ({ owner, needs }) => fanOut(owner, needs.namespaces, needs.configMaps),
  independent: true,
  cluster: ({ item }) => item.target.cluster,
  namespace: ({ item }) => item.target.namespace,
  name: ({ item }) => item.source.metadata.name,
  // Someone may have edited a copy and then made it immutable.
  immutable: 'recreate',
  mutate(copy, { item: { source } }) {
    copy.metadata.labels[copiedFrom] = source.metadata.namespace;
    copy.data = { ...source.data };
    copy.binaryData = { ...source.binaryData };
  },
});
