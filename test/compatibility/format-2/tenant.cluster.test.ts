import { readFileSync } from 'node:fs';
import { ClusterRole, ConfigMap, defineController, Namespace } from 'kube-syncer';
import { expect, test } from 'vitest';
import { admin, writes } from '../../helpers/cluster.js';
import { testEngine } from '../../helpers/operator.js';

const text = readFileSync(new URL('tenant.json', import.meta.url), 'utf8');
const name = 'format-2-tenant';

test('a Namespace that holds a kept child in format 2 syncs with no write, and stays when both syncers go', async () => {
  const owner = await admin.create(ClusterRole, { metadata: { name } });
  const stored = JSON.parse(text.replaceAll('UID_OF_OWNER', owner.metadata.uid));
  await admin.create(Namespace, stored.namespace);
  await admin.create(ConfigMap, stored.records);
  const space = ClusterRole.owns(Namespace, { name: () => name, mutate() {} });
  const records = ClusterRole.owns(ConfigMap, {
    namespace: () => name,
    name: () => 'records',
    deletion: 'keep',
    mutate() {},
  });

  const { engine, newRequests } = await testEngine();
  await engine.sync(defineController(ClusterRole, { syncers: { space, records } }), owner);
  expect(writes(await newRequests())).toEqual([]);

  await engine.sync(defineController(ClusterRole, { syncers: {}, retired: [Namespace] }), owner);
  expect((await admin.get(Namespace, { name })).status.phase).toBe('Active');
});
