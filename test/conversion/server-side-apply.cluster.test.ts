import { installCrds } from 'kube-syncer/testing';
import { expect, it } from 'vitest';
import { admin, cluster, kubectl } from '../helpers/cluster.js';
import { deployment } from '../webhooks/deployment.js';

it('keeps the hidden fields of a migrated object when an applier removes its last annotation', async () => {
  const { V1, V1beta1, first, second, namespace, apply, startReplica, inTime, liveCrd } = await deployment();
  const key = { namespace, name: 'jobs' };
  const applyWith = (annotations?: object) =>
    kubectl(['apply', '--server-side', '--validate=false', '-f', '-'], {
      input: JSON.stringify({ apiVersion: V1.apiVersion, kind: 'Queue', metadata: { ...key, annotations }, spec: {} }),
    });
  await installCrds(first, { kubeConfig: cluster.kubeConfig });
  await admin.create(V1beta1, { metadata: key, spec: { legacy: 'kept' } });
  await apply(second);
  await startReplica(second);
  await inTime(async () => expect((await liveCrd()).status.storedVersions).toEqual(['v1']));

  // The server then removes the whole map, unless a field manager owns one of its other keys.
  await applyWith({ team: 'a' });
  await applyWith();
  expect((await admin.get(V1beta1, key)).spec.legacy).toBe('kept');
});
