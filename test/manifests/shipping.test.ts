import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineKind } from 'kube-syncer';
import { describe, expect, it } from 'vitest';
import { argoHealthPatch } from '../../src/manifests/argo-health.js';
import { imageParts } from '../../src/manifests/helm/values.js';
import { manifestsFor, type ManifestOptions } from '../../src/manifests/manifests.js';
import { warningsAbout } from '../../src/manifests/warnings.js';
import { siteModule } from '../cli/sites.js';
import type { Json } from '../helpers/admin.js';
import { callCli } from '../helpers/call-cli.js';
import { folderWith } from '../helpers/cli.js';
import { shippedOperator } from './shipped-operator.js';

const warningsOf = (operator: Json, options: ManifestOptions) =>
  warningsAbout(operator, options, manifestsFor(operator, options));

it.each<[ManifestOptions, boolean]>([
  [{ namespace: 'ops', createNamespace: true }, true],
  [{ namespace: 'ops' }, false],
  [{ namespace: 'ops', only: 'rbac', createNamespace: true }, false],
  [{ namespace: 'kube-system', createNamespace: true }, false],
  [{}, false],
])('for %j, starts with the Namespace: %s', (options, expected) => {
  const kinds = manifestsFor(shippedOperator().operator, options).map(({ kind }) => kind);
  expect(kinds.indexOf('Namespace')).toBe(expected ? 0 : -1);
});

it.each([undefined, 'crds'] as const)('tells Argo CD and Flux to keep a CRD, with only: %s', (only) => {
  const annotationsOf = (size?: number) =>
    manifestsFor(shippedOperator({}, size).operator, { only })[0]?.metadata.annotations;
  const flux = { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' };
  expect(annotationsOf()).toEqual({ ...flux, 'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false' });
  expect(annotationsOf(300_000)).toEqual({
    ...flux,
    'argocd.argoproj.io/sync-options': 'ServerSideApply=true,Prune=false,Delete=false',
  });
});

describe('the version', () => {
  const flagsOf = (operator: Json) =>
    (manifestsFor(operator, { image: 'notes:2' }).at(-1) as Json).spec.template.spec.containers[0].args;
  const staged = shippedOperator({ rollout: { maxInFlight: 1 } }).operator;

  it('is the image, for an operator that stages its upgrades and no other', () => {
    expect(flagsOf(staged)).toContain('--operator-version=notes:2');
    expect(flagsOf(shippedOperator().operator).join()).not.toContain('--operator-version');
  });

  it.each([
    [undefined, 1],
    ['registry:5000/notes', 1],
    ['notes:latest', 1],
    ['notes:2', 0],
    ['notes@sha256:00', 0],
  ])('with the image %s gets %d warnings', (image, count) => {
    expect(warningsOf(staged, { image })).toHaveLength(count);
  });
});

describe('permissions of an operator that watches one namespace', () => {
  const rule = (group: string, resource: string, more = {}) => ({
    apiGroups: [group],
    resources: [resource],
    verbs: ['get'],
    ...more,
  });
  const schema = { type: 'object' } as const;
  const Zone = defineKind({ apiVersion: 'a.io/v1', kind: 'Zone', plural: 'zones', scope: 'Cluster', schema });
  const { operator } = shippedOperator({
    namespaces: ['shop'],
    crds: [Zone],
    permissions: [
      rule('authentication.k8s.io', 'tokenreviews'),
      rule('a.io', 'zones/status'),
      rule('b.io', 'clusterissuers', { scope: 'Cluster' }),
      rule('b.io', 'issuers', { scope: 'Namespaced' }),
      rule('c.io', 'widgets'),
    ],
  });

  it('puts the cluster-scoped resources, and only those, in a ClusterRole', () => {
    const { rules }: Json = manifestsFor(operator).find(({ kind }) => kind === 'ClusterRole');
    expect(rules.flatMap(({ resources }: Json) => resources)).toEqual([
      'zones/status',
      'tokenreviews',
      'clusterissuers',
    ]);
  });

  it('warns of a resource whose scope nothing tells', () => {
    expect(warningsOf(operator, {})).toEqual([expect.stringContaining('a Role grants widgets.c.io, which')]);
  });
});

it.each([
  ['notes', { repository: 'notes', tag: '', digest: '' }],
  ['registry:5000/a/notes', { repository: 'registry:5000/a/notes', tag: '', digest: '' }],
  ['registry:5000/notes:1.10@sha256:00', { repository: 'registry:5000/notes', tag: '1.10', digest: 'sha256:00' }],
  ['notes@sha256:00', { repository: 'notes', tag: '', digest: 'sha256:00' }],
])('splits the image %s', (image, parts) => {
  expect(imageParts(image)).toEqual(parts);
});

it("gives Argo CD a patch with the kind's health check, and nothing that could replace its other settings", () => {
  const { name, operator } = shippedOperator();
  expect(argoHealthPatch(operator)).toEqual({
    data: { [`resource.customizations.health.${name}.example.com_Note`]: expect.stringContaining('Healthy') },
  });
});

it("replaces the files that it generated, and never one of the user's", async () => {
  const out = folderWith({ 'notes.txt': 'mine' });
  const write = (image: string) =>
    callCli(['manifests', siteModule, '--format', 'helm', '--out', out, '--image', image]);
  const values = () => readFileSync(join(out, 'values.yaml'), 'utf8');
  await write('site:one');
  expect(await write('site:two')).toMatchObject({ code: 0 });
  expect(values()).toContain('tag: two');

  writeFileSync(join(out, 'Chart.yaml'), 'name: mine\n');
  expect(await write('site:three')).toMatchObject({ code: 2, stderr: expect.stringContaining('has Chart.yaml') });
  expect(values()).toContain('tag: two');
  expect(readdirSync(out).sort()).toEqual([
    'Chart.yaml',
    'notes.txt',
    'templates',
    'values.schema.json',
    'values.yaml',
  ]);
});
