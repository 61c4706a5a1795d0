import { defineKind } from 'kube-syncer';

/** The part of tidb-operator's TidbCluster that monitoring reads. Its CRD belongs to that operator. */
export const TidbCluster = defineKind({
  apiVersion: 'pingcap.com/v1alpha1',
  kind: 'TidbCluster',
  plural: 'tidbclusters',
  shortNames: ['tc'],
  preserveUnknownFields: true,
  schema: {
    type: 'object',
    required: ['spec'],
    properties: {
      spec: {
        type: 'object',
        properties: { tlsCluster: { type: 'object', properties: { enabled: { type: 'boolean' } } } },
      },
    },
  },
});
