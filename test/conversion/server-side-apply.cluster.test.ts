import { installCrds } from 'kube-syncer/testing';
import { expect, it } from 'vitest';
import { admin, cluster, kubectl, type Json } from '../helpers/cluster.js';
import { deployment } from '../webhooks/deployment.js';

it('takes a server-side apply in either version after the migration, and keeps the hidden fields', async () => {
  const { V1, V1beta1, first, second, namespace, apply, startReplica, inTime, liveCrd } = await deployment();
  const [jobs, mail] = ['jobs', 'mail'].map((name) => ({ namespace, name }));
  const applyIn = ({ apiVersion }: Json, metadata: Json, spec: object) =>
    kubectl(['apply', '--server-side', '--validate=false', '-f', '-'], {
      input: JSON.stringify({ apiVersion, kind: 'Queue', metadata, spec }),
    });
  await installCrds(first, { kubeConfig: cluster.kubeConfig });
  await admin.create(V1beta1, { metadata: jobs, spec: { legacy: 'kept' } });
  await applyIn(V1beta1, mail, { size: 2, legacy: 'old' });
  await apply(second);
  await startReplica(second);
  await inTime(async () => expect((await liveCrd()).status.storedVersions).toEqual(['v1']));

  // Later releases recognize this entry, so its form is part of the stored format.
  expect((await admin.get(V1, jobs)).metadata.managedFields).toContainEqual(
    expect.objectContaining({
      manager: 'kube-syncer-conversion',
      operation: 'Update',
      fieldsV1: { 'f:metadata': { 'f:annotations': {} } },
    }),
  );

  // The server would now remove the whole map of annotations, if no field manager owned it.
  await applyIn(V1, { ...jobs, annotations: { team: 'a' } }, {});
  await applyIn(V1, jobs, {});
  const { metadata, spec } = await admin.get(V1beta1, jobs);
  expect([metadata.annotations, spec.legacy]).toEqual([undefined, 'kept']);

  // This applier's entry has been moved to v1.
  await applyIn(V1beta1, mail, { size: 3, legacy: 'new' });
  expect((await admin.get(V1beta1, mail)).spec).toEqual({ size: 3, legacy: 'new' });
});
