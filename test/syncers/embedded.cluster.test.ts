import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ConfigMap, Namespace, ResourceQuota } from 'kube-syncer';
import { expect, onTestFinished, test } from 'vitest';
import { repoPath } from '../helpers/cli.js';
import { admin, cluster, eventually, newNamespace, writes } from '../helpers/cluster.js';
import { eventsOn } from '../helpers/operator.js';
import { v8Flags } from '../helpers/v8-flags.js';

const team = (value: string | null) => ({ metadata: { labels: { 'embedded.kube-syncer.dev/team': value } } });

async function teamNamespace() {
  const name = await newNamespace();
  onTestFinished(async () => void (await admin.mergePatch(Namespace, { name }, team(null))));
  return admin.mergePatch(Namespace, { name }, team('payments'));
}

/** Resolves only when the process has ended with 0. It never calls `process.exit`. */
function run(kubeConfig: string, ...args: string[]) {
  const program = [repoPath('node_modules/jiti/lib/jiti-cli.mjs'), repoPath('syncers/embedded/index.ts'), ...args];
  const running = promisify(execFile)(process.execPath, [...v8Flags, ...program], {
    env: { ...process.env, KUBECONFIG: kubeConfig },
  });
  onTestFinished(() => void running.child.kill('SIGKILL'));
  return running;
}

test('a round creates and repairs, sends its events and exits by itself; a settled one writes nothing', async () => {
  const owner = await teamNamespace();
  const key = { namespace: owner.metadata.name, name: 'team' };
  const kubeConfig = await cluster.user('embedded');
  const first = await run(kubeConfig, '--once');
  expect(first.stdout).toBe(`created ConfigMap ${key.namespace}/team\ncreated ResourceQuota ${key.namespace}/team\n`);
  expect(await admin.get(ResourceQuota, key)).toMatchObject({
    metadata: { ownerReferences: [{ uid: owner.metadata.uid, controller: true }] },
    spec: { hard: { pods: '20', 'requests.cpu': '500m' } },
  });
  expect((await eventsOn(owner)).map(({ reason }) => reason).sort()).toEqual([
    'ConfigMapSynced',
    'ResourceQuotaSynced',
  ]);

  await admin.mergePatch(ConfigMap, key, { data: { team: 'edited' } });
  expect((await run(kubeConfig, '--once')).stdout).toBe(`updated ConfigMap ${key.namespace}/team\n`);
  expect((await admin.get(ConfigMap, key)).data).toEqual({ team: 'payments' });

  const settled = await cluster.user('embedded, settled');
  expect((await run(settled, '--once')).stdout).toBe('');
  const requests = await cluster.requests(settled);
  expect(writes(requests)).toEqual([]);
  expect(requests.map(({ verb }) => verb)).toEqual(['list', 'get', 'get']);
});

test("someone else's object is left alone and fails the round, which still serves the other namespaces", async () => {
  const [taken, free] = [(await teamNamespace()).metadata.name, (await teamNamespace()).metadata.name];
  const theirs = await admin.create(ConfigMap, { metadata: { namespace: taken, name: 'team' }, data: { a: 'b' } });
  await expect(run(await cluster.user('embedded'), '--once')).rejects.toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`created ConfigMap ${free}/team`),
    stderr: expect.stringContaining(`ConfigMap ${taken}/team exists`),
  });
  expect(await admin.get(ConfigMap, theirs.metadata)).toEqual(theirs);
});

test('the loop ends by itself after SIGTERM', async () => {
  const key = { namespace: (await teamNamespace()).metadata.name, name: 'team' };
  const running = run(await cluster.user('embedded'));
  await eventually(async () => expect(await admin.get(ResourceQuota, key)).toBeDefined());
  running.child.kill('SIGTERM');
  expect((await running).stderr).toBe('');
});
