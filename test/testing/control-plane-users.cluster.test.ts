import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { once } from 'node:events';
import { describe, expect, it, onTestFinished } from 'vitest';
import { readKubeConfig } from '../../src/testing/control-plane/kubeconfig.js';
import { usersOf } from '../../src/testing/control-plane/users.js';
import { adminFor } from '../helpers/admin.js';
import { admin, cluster, eventually, kubectl, newNamespace, writes } from '../helpers/cluster.js';

const ConfigMap = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true };

describe('the users of a control plane', () => {
  it("lists each user's own requests as soon as they are answered", async () => {
    const namespace = await newNamespace();
    const key = { namespace, name: 'settings' };
    const [ann, bob] = [await cluster.user('ann'), await cluster.user('bob')];
    await adminFor(ann).create(ConfigMap, { metadata: key });
    await adminFor(bob).get(ConfigMap, { namespace, name: 'absent' });
    await admin.mergePatch(ConfigMap, key, { data: { by: 'admin' } });
    await adminFor(ann).mergePatch(`/api/v1/namespaces/${namespace}/configmaps/settings?dryRun=All`, {});
    await adminFor(ann).patchStatus(`/api/v1/namespaces/${namespace}`, { status: {} });

    const requests = await cluster.requests(ann);
    expect(requests).toMatchObject([
      { verb: 'create', resource: 'configmaps', ...key, code: 201, dryRun: false },
      { verb: 'patch', ...key, code: 200, dryRun: true },
      { verb: 'patch', resource: 'namespaces', subresource: 'status' },
    ]);
    expect(writes(requests)).toEqual([requests[0], requests[2]]);
    expect(await cluster.requests(bob)).toMatchObject([{ verb: 'get', name: 'absent', code: 404 }]);
  });

  it('counts a watch once, open or ended', async () => {
    const kubeConfig = await cluster.user('watcher');
    const { server, ca, token } = readKubeConfig(kubeConfig);
    const watch = (query = '') =>
      get(`${server}/api/v1/namespaces?watch=true&resourceVersion=0${query}`, {
        ca,
        headers: { authorization: `Bearer ${token}` },
      });
    const open = watch();
    onTestFinished(() => void open.destroy());
    await once(open, 'response');
    // Kubernetes 1.30 logs a watch three times as it starts, and never its end.
    const completed = cluster.version.startsWith('1.30.') ? undefined : expect.any(Number);
    await once(
      watch('&timeoutSeconds=1').on('response', (response) => response.resume()),
      'close',
    );
    await eventually(async () => {
      expect(await cluster.requests(kubeConfig)).toMatchObject([
        { verb: 'watch', code: 200, completed: undefined },
        { verb: 'watch', completed },
      ]);
    });
  });

  it('gives the same user for the same name, but never to another process', async () => {
    expect(await cluster.user('same')).toBe(await cluster.user('same'));
    expect(await usersOf(cluster.kubeConfig).user('same')).not.toBe(await cluster.user('same'));
  });

  it('refuses to count the requests of the admin, who is not audited', async () => {
    await expect(cluster.requests(cluster.kubeConfig)).rejects.toThrow('not audited');
  });

  it('logs in as a ServiceAccount, with its permissions alone', async () => {
    const namespace = await newNamespace();
    await expect(cluster.serviceAccount(namespace, 'robot')).rejects.toThrow(`${namespace}/robot`);
    await kubectl(['create', 'serviceaccount', 'robot', '-n', namespace]);
    const kubeConfig = await cluster.serviceAccount(namespace, 'robot');
    await expect(adminFor(kubeConfig).list(ConfigMap, namespace)).rejects.toMatchObject({ code: 403 });
    expect(await cluster.requests(kubeConfig)).toMatchObject([{ verb: 'list', code: 403 }]);
    const namespaceIn = (file: string) => JSON.parse(readFileSync(file, 'utf8')).contexts[0].context.namespace;
    expect(namespaceIn(kubeConfig)).toBeUndefined();
    expect(namespaceIn(await cluster.serviceAccount(namespace, 'robot', { asInPod: true }))).toBe(namespace);
  });
});
