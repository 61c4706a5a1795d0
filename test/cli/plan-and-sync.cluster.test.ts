import { randomUUID } from 'node:crypto';
import { ConfigMap, Deployment, Pod, Secret } from 'kube-syncer';
import { beforeAll, expect, it } from 'vitest';
import { callCli } from '../helpers/call-cli.js';
import { repoPath, runCli } from '../helpers/cli.js';
import { admin, cluster, kubectl, newNamespace, writes, type Json } from '../helpers/cluster.js';
import { installCrds } from '../helpers/operator.js';
import siteOperator, { Site } from './site-operator.js';
import { password, piped, site, siteModule, token } from './sites.js';

beforeAll(() => installCrds(siteOperator));

/** A namespace, and commands that work in it. Without objects, they take the live owners. */
async function setUp(cli: typeof callCli | typeof runCli = callCli) {
  const [namespace, planner, syncer] = await Promise.all([
    newNamespace(),
    cluster.user(randomUUID()),
    cluster.user(randomUUID()),
  ]);
  const command =
    (name: string, kubeConfig: string) =>
    (objects: object[] = [], flags: string[] = [], env = {}) => {
      const files = objects.length > 0 ? ['-f', '-'] : [];
      const args = [name, siteModule, '--kubeconfig', kubeConfig, '-n', namespace, ...files, ...flags];
      return cli(args, { ...piped(...objects), env });
    };
  return { namespace, planner, syncer, plan: command('plan', planner), sync: command('sync', syncer) };
}

const changesIn = (json: string) =>
  JSON.parse(json).items.flatMap(({ changes }: Json) =>
    changes.map((one: Json) => `${one.action} ${one.kind} ${one.name}`),
  );

it('plans a new owner by dry runs alone, and has nothing left to plan after sync', async () => {
  const { namespace, planner, plan, sync } = await setUp(runCli);
  const objects = [site({ title: 'Blog' }), token()];
  const planned = await plan(objects);
  expect(planned.code).toBe(1);
  expect(planned.stdout).toContain(`+++ Deployment ${namespace}/blog (planned)`);
  expect(planned.stdout).toContain('Plan: 4 to create, 0 to patch, 0 to delete.');
  for (const noise of [password, btoa(password), 'kube-syncer.dev/operator', 'terminationMessagePath', '\x1b'])
    expect(planned.stdout + planned.stderr).not.toContain(noise);

  const synced = await sync(objects);
  expect(synced).toMatchObject({ code: 0, stdout: expect.stringContaining(`Deployment ${namespace}/blog created`) });
  expect(synced.stderr).toMatch(new RegExp(`Writing to context ".+" at ${cluster.server}`));
  expect(JSON.stringify((await admin.get(Secret, { namespace, name: 'token' })).metadata)).not.toContain(
    btoa(password),
  );

  expect(await plan(objects)).toMatchObject({ code: 0, stdout: 'No changes.\n' });
  expect(await plan()).toMatchObject({ code: 0, stdout: 'No changes.\n' });
  const exported = JSON.parse(await kubectl(['get', 'sites,secrets', '-n', namespace, '-o', 'json']));
  expect(await plan(exported.items)).toMatchObject({ code: 0 });
  const requests = await cluster.requests(planner);
  expect(requests.filter(({ dryRun }) => dryRun).length).toBeGreaterThanOrEqual(4);
  expect(writes(requests)).toEqual([]);
});

it('shows the patches, prunes and restarts of an edit, and neither value of a changed Secret', async () => {
  const { namespace, planner, plan, sync } = await setUp();
  await sync([site({ title: 'Old', banner: true }), token()]);
  const edited = [site({ title: 'New', announce: 'at once' }), token('a-brand-new-password')];

  const { code, stdout, stderr } = await plan(edited, [], { FORCE_COLOR: '1' });
  expect(code).toBe(1);
  expect(stdout).toContain('\x1b[31m-  title: Old\x1b[39m\n\x1b[32m+  title: New');
  expect(stdout).toContain(`Restarts: Deployment ${namespace}/blog`);
  expect(stdout).toContain('# announcement waits');
  expect(stdout).toContain('# reason: banner no longer wants it');
  const json = await plan(edited, ['-o', 'json']);
  expect(changesIn(json.stdout)).toEqual([
    'patch Secret token',
    'patch Site blog',
    'patch ConfigMap blog',
    'patch Deployment blog',
    'delete ConfigMap blog-banner',
  ]);
  for (const hidden of [password, btoa(password), 'a-brand-new-password', 'announcing'])
    expect(stdout + stderr + json.stdout).not.toContain(hidden);
  expect(writes(await cluster.requests(planner))).toEqual([]);

  await sync(edited);
  expect(await admin.get(ConfigMap, { namespace, name: 'blog-banner' })).toBeUndefined();
  expect(await plan(edited)).toMatchObject({ code: 0 });
});

it("masks a given object's own diff for the Secrets that the passes read, and for their previous values", async () => {
  const { namespace, plan, sync } = await setUp();
  const [rotated, oldLogin, newLogin] = ['a-brand-new-password', 'OLDpassw0rdAAAA', 'NEWsecretZZZZZZ'];
  const map = (data: object) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'links' }, data });
  await sync([site(), token(), map({ login: `pg://${oldLogin}` })]);
  await admin.mergePatch(Secret, { namespace, name: 'token' }, { stringData: { value: rotated } });
  await admin.mergePatch(ConfigMap, { namespace, name: 'links' }, { data: { token: rotated } });
  const containers = [{ name: 'web', image: 'nginx:2' }];

  const objects = [
    site(),
    // The new value of a given Secret replaces the previous one.
    { ...token(newLogin), metadata: { name: 'login' } },
    map({ login: `pg://${newLogin}` }),
    // This drops the variable with the token's previous value, and the pass puts it back with the new one.
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name: 'blog' },
      spec: { template: { spec: { containers } } },
    },
  ];
  const { stdout } = await plan(objects, ['-o', 'json']);
  expect(changesIn(stdout)).toEqual([
    'create Secret login',
    'patch ConfigMap links',
    'patch Deployment blog',
    'patch Deployment blog',
  ]);
  for (const hidden of [oldLogin, newLogin, password, rotated])
    expect.soft(stdout.includes(hidden), hidden).toBe(false);
});

it("masks the server's refusal of a given object, which can quote the live one", async () => {
  const { namespace, plan, sync } = await setUp(runCli);
  const [previous, replaced, next] = ['KEPTcopyAAAA', 'LOSTloginBBBB', 'FRESHvalueZZZZ'];
  const login = (value: string) => ({ ...token(value), metadata: { name: 'login', namespace } });
  const pod = (value: string) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: 'client', namespace },
    spec: { containers: [{ name: 'main', image: 'client:1', args: [previous, value, password] }] },
  });
  await admin.create(Secret, { ...token(), metadata: { name: 'token', namespace } });
  await admin.create(Secret, login(previous));
  await admin.create(Pod, pod(replaced));

  // The Secret comes after the pod in the file, and only the pass reads the token.
  const objects = [pod(next), login(next), site()];
  const [planned, synced] = await Promise.all([plan(objects, ['-o', 'json']), sync(objects)]);
  for (const { stdout, stderr } of [planned, synced]) {
    expect(stderr).toMatch(/pod updates may not change.*Args.*\*\*\*/);
    for (const hidden of [previous, replaced, next]) expect.soft(stdout + stderr).not.toContain(hidden);
  }
  expect(planned.stdout + planned.stderr).not.toContain(password);
});

it('takes turns with kubectl apply: what left the file goes, and what others wrote stays', async () => {
  const { namespace, plan, sync } = await setUp();
  const key = { namespace, name: 'blog' };
  const kubectlApply = (object: object) => kubectl(['apply', '-n', namespace, '-f', '-'], piped(object));
  await kubectlApply(site({ banner: true }, { labels: { mine: 'yes' }, finalizers: ['example.com/mine'] }));
  const others = { labels: { theirs: 'yes' }, finalizers: ['example.com/mine', 'example.com/theirs'] };
  await admin.mergePatch(Site, key, { metadata: others, spec: { replicas: 4 } });

  await sync([site({ title: 'Blog' })]);
  const { metadata, spec } = await admin.get(Site, key);
  expect(spec).toEqual({ title: 'Blog', replicas: 4, tier: 'web' });
  expect([metadata.labels, metadata.finalizers]).toEqual([{ theirs: 'yes' }, ['example.com/theirs']]);
  await kubectlApply(site({}));
  expect((await admin.get(Site, key)).spec).toEqual({ replicas: 4, tier: 'web' });

  await sync([site({ heading: 'Old form' })]);
  expect(await plan([site({ heading: 'Old form' })])).toMatchObject({ code: 0 });
});

it('reports a refusal and a failing owner without hiding the others', async () => {
  const { namespace, plan, sync } = await setUp();
  await sync([site({}, { name: 'a' }), token()]);
  await admin.mergePatch(Site, { namespace, name: 'a' }, { spec: { tier: 'immutable' } });
  await admin.create(Site, site({ title: 'broken' }, { name: 'b', namespace }));
  await admin.create(Site, site({}, { name: 'c', namespace }));

  const planned = await plan();
  expect(planned.code).toBe(2);
  expect(planned.stdout).toMatch(/# refused: .*immutable/);
  expect(planned.stdout).toContain(`create Deployment ${namespace}/c`);
  expect(planned.stderr).toMatch(/Site .*\/b: page: .*the page cannot be made/);

  expect(await sync()).toMatchObject({ code: 1, stderr: expect.stringContaining('3 owners: 2 failed, 1 ready') });
  expect(await admin.get(Deployment, { namespace, name: 'c' })).toBeDefined();
});

it('writes nothing if the schema or the server refuses any object', async () => {
  const { syncer, plan, sync } = await setUp();
  for (const [spec, message] of [
    [{ replica: 1 }, 'did you mean "replicas"'],
    [{ replicas: 13 }, 'is unlucky'],
  ] as const) {
    const objects = [token(), site(), site(spec, { name: 'bad' })];
    expect(await sync(objects)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(await plan(objects)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  }
  expect(writes(await cluster.requests(syncer))).toEqual([]);
});

it('settles the MySQL example, whose Secret the operator also edits, in one sync', async () => {
  const place = ['--kubeconfig', cluster.kubeConfig, '-n', await newNamespace()];
  const args = [repoPath('syncers/mysql'), '-f', repoPath('syncers/mysql/examples'), ...place];
  expect(await runCli(['sync', ...args, '--install-crds'])).toMatchObject({ code: 0 });
  expect(await runCli(['plan', ...args])).toMatchObject({ code: 0, stdout: expect.stringContaining('rollout waits') });
});
