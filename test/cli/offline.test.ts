import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { ConfigMap, defineController, defineOperator, Pod, Secret, Service, watch } from 'kube-syncer';
import { describe, expect, it } from 'vitest';
import { mermaidOf } from '../../src/cli/mermaid.js';
import { OperatorKinds } from '../../src/cli/operator-kinds.js';
import { callCli } from '../helpers/call-cli.js';
import { folderWith, runCli, startCli } from '../helpers/cli.js';
import siteOperator, { Site } from './site-operator.js';
import { password, piped, site, siteModule, token } from './sites.js';

const kindsIn = (list: string) => JSON.parse(list).items.map(({ kind }: { kind: string }) => kind);

describe('validate', () => {
  const head = 'apiVersion: cli.kube-syncer.dev/v1\nkind: Site\nmetadata:\n  name: blog\n';

  it('reports every fault with its file, line and field, hooks included', async () => {
    const cwd = folderWith({
      'in/a.yaml': `${head}spec:\n  replicas: -1\n  titel: x\n`,
      'in/b.yaml': `${head}spec:\n  title: admin\n---\n${head}spec:\n  heading: admin\n`,
      'in/c.yaml': `${head.replace('Site', 'Stie')}---\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  pin: 0644`,
    });
    const { code, stdout, stderr } = await runCli(['validate', siteModule, '-f', 'in'], { cwd });
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr.trim().split('\n')).toEqual([
      expect.stringMatching(/^error: in.a.yaml:6:\d+: Site blog: spec.replicas: /),
      expect.stringMatching(/^error: in.a.yaml:7:\d+: Site blog: spec.titel: .*did you mean "title"/),
      expect.stringMatching(/^error: in.b.yaml:6:\d+: Site blog: spec.title: is reserved/),
      expect.stringMatching(/^error: in.b.yaml:12:\d+: Site blog: spec.title: is reserved/),
      expect.stringMatching(/^error: in.c.yaml:2:\d+: Stie blog: kind: .*did you mean "Site"/),
      expect.stringMatching(/^error: in.c.yaml:10:\d+: Secret a: stringData.pin: must be a string/),
    ]);
  });

  it("masks a value that a slip put into a Secret's key", async () => {
    const input = `{apiVersion: v1, kind: Secret, metadata: {name: a, pin=s3cr3t}, password:${password}}`;
    const { stderr } = await callCli(['validate', siteModule, '-f', '-'], { input });
    expect(stderr).toContain('Secret a: metadata["pin=***"]: is not a known field');
    expect(stderr).toContain('Secret a: ["password:***"]: is not a known field');
  });

  it('accepts what kubectl get prints', async () => {
    const metadata = { uid: 'u', resourceVersion: '5', generation: 2, managedFields: [{ manager: 'kubectl' }] };
    const live = { ...site({}, metadata), status: { inventory: { a: 'b' }, conditions: [] } };
    const result = await callCli(['validate', siteModule, '-f', '-'], piped(live));
    expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('Site blog is valid') });
  });

  it('refuses an input without objects', async () => {
    const result = await callCli(['validate', siteModule, '-f', '-'], { input: '# nothing\n---\n' });
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('there is no object') });
  });

  it.each([
    ['cli.kube-syncer.dev/v2', 'Site', 'apiVersion'],
    ['example.com/v1', 'Site', 'apiVersion'],
    ['v1', 'Deployment', 'apiVersion'],
    ['apps/v1beta1', 'Deployment', 'apiVersion'],
    ['cli.kube-syncer.dev/v1', 'site', 'kind'],
    ['cli.kube-syncr.dev/v1', 'sites', 'kind'],
    ['cli.kube-syncer.dev/v1', 'Ｓｉｔｅ', 'kind'],
    ['v1', 'Secert', 'kind'],
    ['cli.kube-syncer.dev/v1', 'Certificate', undefined],
    ['vault.example.com/v1', 'Secret', undefined],
  ])('tells a misspelt kind from an unrelated one: %s %s', (apiVersion, kind, field) => {
    expect(new OperatorKinds(siteOperator).misspellingIn({ apiVersion, kind })?.path[0]).toBe(field);
  });
});

describe('render', () => {
  const render = ['render', siteModule, '-f', '-'];

  it('masks a Secret value where mutate copied it, unless asked', async () => {
    const masked = await runCli([...render, '-n', 'shop'], piped(site(), token()));
    expect(masked.stdout).toContain('https://site:***@example.com');
    expect(masked.stdout).toContain('namespace: shop');
    expect(masked.stdout + masked.stderr).not.toContain(password);
    const shown = await callCli([...render, '--show-secrets', '-o', 'json'], piped(site(), token()));
    expect(kindsIn(shown.stdout)).toEqual(['ConfigMap', 'Deployment']);
    expect(shown.stdout).toContain(password);
  });

  it('says which syncer waits', async () => {
    const { code, stdout, stderr } = await callCli([...render, '-o', 'json'], piped(site()));
    expect([code, kindsIn(stdout)]).toEqual([0, ['ConfigMap']]);
    expect(stderr).toMatch(/Site default\/blog: token waits: .*Secret default\/token/);
  });

  it.each([
    [[token()], 'there is no Site'],
    [[site(), site({ title: 'Other' })], 'is taken by a different object at <stdin>'],
    [[site({}, { namespace: 'other' })], 'differs from -n shop'],
    [[site(), site({ title: 'broken' }, { name: 'b' })], 'the page cannot be made'],
  ])('prints nothing for the faulty input %#', async (objects, message) => {
    const result = await callCli([...render, '-n', 'shop'], piped(...objects));
    expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(message) });
  });

  const large = piped(token(), ...['a', 'b', 'c'].map((name) => site({ title: 'x'.repeat(500_000) }, { name })));

  it('writes all of a large output before it exits', async () => {
    expect(kindsIn((await runCli([...render, '-o', 'json'], large)).stdout)).toHaveLength(6);
  });

  it('is quiet when its reader leaves', async () => {
    const { child, exited } = startCli([...render, '--show-secrets'], large);
    child.stdout.destroy();
    expect(await exited).toMatchObject({ code: 0, stderr: '' });
  });
});

describe('manifests', () => {
  it('passes its flags on', async () => {
    const flags = ['-o', 'json', '-n', 'ops', '--image', 'example.com/site:1', '--watch-namespace', 'shop'];
    const { stdout } = await runCli(['manifests', siteModule, ...flags]);
    expect(kindsIn(stdout)).toEqual(expect.arrayContaining(['CustomResourceDefinition', 'Role', 'Deployment']));
    expect(kindsIn(stdout)).not.toContain('ClusterRole');
    expect(stdout).toContain('"image": "example.com/site:1"');
  });

  it('prints a JSON Schema that judges only the kinds of the operator', async () => {
    const { stdout } = await callCli(['manifests', siteModule, '--only', 'schemas']);
    const accepts = new Ajv({ strict: false }).compile(JSON.parse(stdout));
    expect([site({ title: 'a' }), site({ titel: 'a' }), token()].map((one) => accepts(one))).toEqual([
      true,
      false,
      true,
    ]);
  });

  it('prints a CRD that import turns back into a kind', async () => {
    const { stdout: input } = await callCli(['manifests', siteModule]);
    const { code, stdout, stderr } = await runCli(['import', '-'], { input });
    expect([code, stdout]).toEqual([0, expect.stringContaining('export const Site = defineKind(')]);
    expect(stderr).toContain('Deployment default/site-operator is left out');
    const broken = await callCli(['import', '-'], { input: input.replace('scope: Namespaced', 'scope: 5') });
    expect(broken).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/<stdin>:\d+:\d+: .*spec.scope/),
    });
  });
});

describe('graph', () => {
  it('draws syncers with their needs', async () => {
    const { stdout } = await runCli(['graph', siteModule]);
    expect(stdout).toMatch(/^flowchart LR\n/);
    expect(stdout).toContain('c0_s0[/"token<br/>reads Secret"/]');
    expect(stdout).toContain('c0_s2["server<br/>owns Deployment"]\n    c0_s0 --> c0_s2');
  });

  it('draws what a plain controller touches', () => {
    const controller = defineController(Site, {
      reconcile: () => undefined,
      uses: { reads: [Secret], owns: [ConfigMap, Service] },
      watches: [watch(Pod, { keys: () => [] })],
      schedules: [{ key: 'say "hi"', cron: '0 * * * *' }],
    });
    const chart = mermaidOf(defineOperator({ name: 'plain', controllers: [controller] }));
    expect(chart).toContain('c0_reconcile -- owns --> c0_owns1["Service"]');
    expect(chart).toContain('c0_watch0[/"Pod"/] -. watched .-> c0_reconcile');
    expect(chart).toContain('"say #34;hi#34;<br/>0 * * * *"');
  });
});

it('init scaffolds a project whose examples are valid', async () => {
  const cwd = folderWith();
  expect(await runCli(['init', 'shop'], { cwd })).toMatchObject({ code: 0 });
  expect(existsSync(join(cwd, 'shop/Dockerfile'))).toBe(true);
  expect(await runCli(['validate', 'shop/src/operator.ts', '-f', 'shop/examples'], { cwd })).toMatchObject({ code: 0 });
});
