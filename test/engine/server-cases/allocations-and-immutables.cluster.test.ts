import { ConfigMap, DeclarationError, Deployment, Job, merge, PersistentVolumeClaim } from 'kube-syncer';
import { RoleBinding, Secret, Service, StatefulSet, StorageClass } from 'kube-syncer';
import { describe, expect, it } from 'vitest';
import { admin, eventually, type Json } from '../../helpers/cluster.js';
import { testEngine } from '../../helpers/operator.js';
import { assigning, claimSpec, customKind, failureOf, Sketch } from '../../helpers/workbench.js';
import { uniqueName, workbench, workload } from '../../helpers/workbench.js';

const recreate = { immutable: 'recreate' };
const fieldsOf = ({ causes }: Json) => causes.map(({ field }: Json) => field);

describe('what a Service is allocated', () => {
  it('keeps the address and node ports, matching ports by name', async () => {
    const { settle } = await workbench();
    const unnamed = await settle(Service, { spec: { type: 'NodePort', ports: [{ port: 80 }] } }, { name: 'unnamed' });
    expect(unnamed.spec.ports[0].nodePort).toBeGreaterThan(0);

    const dns = (port: number) => (draft: Json) => {
      const ports = [
        { name: 'tcp', port },
        { name: 'udp', port: 53, protocol: 'UDP' },
      ];
      merge(draft, { spec: { type: 'NodePort', ports } });
    };
    const { clusterIP, ports } = (await settle(Service, dns(53))).spec;
    expect(ports).toHaveLength(2);
    expect((await settle(Service, dns(54))).spec).toMatchObject({
      clusterIP,
      ports: [{ port: 54, nodePort: ports[0].nodePort }, ports[1]],
    });
  });

  it('takes an unnamed port with another number for its own, since there can be only one', async () => {
    const { settle, key } = await workbench();
    const mutate = (draft: Json) => merge(draft, { spec: { ports: [{ port: 80 }] } });
    await settle(Service, mutate);
    await admin.mergePatch(Service, key, { spec: { ports: [{ port: 81 }] } });
    expect((await settle(Service, mutate)).spec.ports).toMatchObject([{ port: 80 }]);
  });

  it('turns a NodePort into a ClusterIP in place, and returns what the server made of it', async () => {
    const { put, settle, stored } = await workbench();
    const before = await settle(Service, { spec: { type: 'NodePort', ports: [{ port: 80 }] } });
    const { object } = await put(Service, (service: Json) => void (service.spec.type = 'ClusterIP'));
    expect(object.spec).toEqual((await stored(Service)).spec);
    expect(object.spec.clusterIP).toBe(before.spec.clusterIP);
    expect(object.spec.ports[0]).not.toHaveProperty('nodePort');
  });

  it('recognises a fixed address as immutable, although the refusal never says so', async () => {
    const { put } = await workbench();
    const service = (clusterIP?: string) => ({ spec: { clusterIP, ports: [{ port: 80 }] } });
    await put(Service, service());
    expect((await put(Service, service(''))).operation).toBe('unchanged');
    expect(fieldsOf(await failureOf(put(Service, service('None'))))).toContain('spec.clusterIPs[0]');
    expect(await put(Service, service('None'), recreate)).toMatchObject({
      operation: 'created',
      object: service('None'),
    });
  });
});

describe('immutable fields', () => {
  it('names the paths that a StatefulSet refuses, and deletes nothing', async () => {
    const { put, stored } = await workbench();
    const set = (storage: string, more: Json = {}) => {
      const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claimSpec(storage) }];
      return { spec: workload({}, {}, { replicas: 0, serviceName: 'a', volumeClaimTemplates, ...more }) };
    };
    const { object } = await put(StatefulSet, set('1Gi'));
    for (const [change, path] of [
      [set('2Gi', { replicas: 1 }), 'spec.volumeClaimTemplates[0].spec.resources.requests.storage'],
      [set('1Gi', { serviceName: 'b' }), 'spec.serviceName'],
      [set('1Gi', { podManagementPolicy: 'Parallel' }), 'spec.podManagementPolicy'],
    ]) {
      const error = await failureOf(put(StatefulSet, change));
      expect(error).toMatchObject({ code: 422, retryable: false, message: expect.stringContaining(path as string) });
      expect(error.message).toContain("set immutable: 'recreate'");
    }
    expect(await stored(StatefulSet)).toMatchObject({ metadata: { uid: object.metadata.uid }, spec: object.spec });
  });

  it('never reruns a Job for being assigned again, and can leave it as created', async () => {
    const { put, settle, key, owner } = await workbench();
    const job = (image: string) => ({
      spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image }] } } },
    });
    const { uid } = (await settle(Job, job('app:1'), recreate)).metadata;
    const restarted = await testEngine();
    const again = { ...key, owner, mutate: assigning(job('app:1')), immutable: 'recreate' } as const;
    expect(await restarted.engine.createOrPatch(Job, again)).toMatchObject({
      operation: 'unchanged',
      object: { metadata: { uid } },
    });
    expect(fieldsOf(await failureOf(put(Job, job('app:2'))))).toContain('spec.template');
    expect((await settle(Job, job('app:2'), { immutable: 'create-only' })).spec).toMatchObject(job('app:1').spec);
    expect((await settle(Job, job('app:2'), recreate)).metadata.uid).not.toBe(uid);
  });

  const binding = (name: string) => ({ roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name } });
  const selecting = (app: string) => ({
    spec: {
      ...workload(),
      selector: { matchLabels: { app } },
      template: { ...workload().template, metadata: { labels: { app } } },
    },
  });

  it.each<Json>([
    ['data', ConfigMap, (a: string) => ({ immutable: true, data: { a } })],
    ['roleRef', RoleBinding, binding],
    ['type', Secret, (name: string) => ({ type: `example.com/${name}` })],
    ['spec.selector', Deployment, selecting],
  ])('keeps the code, reason and causes of a refused %s, and recreates only on request', async (field, kind, form) => {
    const { put, stored } = await workbench();
    const { uid } = (await put(kind, form('a'))).object.metadata;
    const error = await failureOf(put(kind, form('b')));
    expect(error).toMatchObject({ code: 422, reason: 'Invalid', phase: 'patch' });
    expect(fieldsOf(error)).toContain(field);
    expect((await stored(kind)).metadata.uid).toBe(uid);
    expect(await put(kind, form('b'), recreate)).toMatchObject({ operation: 'created', object: form('b') });
  });

  it("passes on the text of a CRD's own rule", async () => {
    const rule = { rule: 'self == oldSelf', message: 'the zone is for life' };
    const zone = { type: 'string', 'x-kubernetes-validations': [rule] };
    const Gadget = await customKind({ spec: { type: 'object', properties: { zone } } }).install();
    const { put } = await workbench();
    await put(Gadget, { spec: { zone: 'a' } });
    expect((await failureOf(put(Gadget, { spec: { zone: 'b' } }))).causes).toMatchObject([
      { field: 'spec.zone', message: expect.stringContaining(rule.message) },
    ]);
  });

  it('does not recreate over a plain mistake', async () => {
    const { put, stored } = await workbench();
    const { uid } = (await put(Deployment, { spec: workload() })).object.metadata;
    const mistake = { spec: workload({}, {}, { replicas: -1 }) };
    expect((await failureOf(put(Deployment, mistake))).message).not.toContain('recreate');
    expect(fieldsOf(await failureOf(put(Deployment, mistake, recreate)))).toContain('spec.replicas');
    expect((await stored(Deployment)).metadata.uid).toBe(uid);
  });

  it('grows a claim where its class allows, never recreates it, and does not blame RBAC', async () => {
    const { put, key, stored } = await workbench();
    const storageClass = { metadata: { name: uniqueName('class') }, provisioner: 'example.com/none' };
    await admin.create(StorageClass, storageClass);
    const claim = (size: string) => ({ spec: claimSpec(size, { storageClassName: storageClass.metadata.name }) });
    const resize = (size: string) => put(PersistentVolumeClaim, claim(size));
    const { uid } = (await resize('2Gi')).object.metadata;
    expect((await failureOf(put(PersistentVolumeClaim, claim('3Gi'), recreate))).code).toBe(422);
    expect((await failureOf(resize('1Gi'))).code).toBe(422);

    const status = { phase: 'Bound', capacity: { storage: '2Gi' } };
    await admin.patchStatus(PersistentVolumeClaim, key, { status });
    expect((await failureOf(resize('1Gi'))).code).toBe(422);
    const refused = await failureOf(resize('3Gi'));
    expect(refused).toMatchObject({ code: 403, message: expect.stringContaining('resize') });
    expect(refused.message).not.toMatch(/RBAC|permission/i);

    await admin.mergePatch(StorageClass, storageClass.metadata, { allowVolumeExpansion: true });
    await eventually(() => resize('3Gi'));
    expect(await stored(PersistentVolumeClaim)).toMatchObject({ metadata: { uid }, ...claim('3Gi') });
    expect(() => Sketch.owns(PersistentVolumeClaim, { name: () => 'a', mutate() {}, ...recreate })).toThrow(
      DeclarationError,
    );
  });
});
