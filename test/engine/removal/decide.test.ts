import { ConfigMap, Deployment, Job, Namespace, PersistentVolumeClaim, Secret, StatefulSet } from 'kube-syncer';
import { describe, expect, test } from 'vitest';
import { decide, needsFinalizer } from '../../../src/engine/removal/decide.js';
import { groupKind } from '../../../src/kinds/kind.js';
import type { Json } from '../../helpers/admin.js';

const owner: Json = { apiVersion: 'a.io/v1', kind: 'App', metadata: { namespace: 'shop', name: 'main', uid: 'now' } };
const leaving = (more: Json = {}) => ({
  ...owner,
  metadata: { ...owner.metadata, deletionTimestamp: 'then', ...more },
});
const reference = { ownerReferences: [{ uid: 'now' }] };

const stepOf = (key: string, kind: Json, needs: Json[] = [], declaration: Json = {}): Json => ({
  key,
  declaration: { kind, ...declaration },
  needs: new Map(needs.map((need) => [need.key, need])),
});
const input = stepOf('input', undefined);
const config = stepOf('config', ConfigMap, [input]);
const other = stepOf('other', ConfigMap);
const servers = stepOf('servers', StatefulSet, [config]);
const space = stepOf('space', Namespace);

const objectOf = ({ apiVersion, kind }: Json, metadata: Json = {}, rest: Json = {}): Json => ({
  apiVersion,
  kind,
  metadata: { namespace: 'shop', name: 'old', ...metadata },
  ...rest,
});
const childOf = (object: Json, annotation: Json = {}, more: Json = {}): Json => ({
  type: 'child',
  object,
  target: { kind: { builtin: true } },
  annotation: { syncer: 'config', ownerUid: 'now', ...annotation },
  isLocal: true,
  ...more,
});
const oldMap = objectOf(ConfigMap, reference);
const synced = (object: Json) => ({
  synced: [{ object, owned: true, target: { kind: object, key: object.metadata } }],
});
const setWith = (status: Json) => synced(objectOf(StatefulSet, { generation: 2 }, { status }));

/** Every step is done and wants nothing more, except as given. An outcome of `null` is a step that has not run. */
function situationOf({
  outcomes = {},
  wishes = {},
  steps = [input, config, other, servers, space],
  ...rest
}: Json = {}): Json {
  const ran = steps.filter(({ key }: Json) => outcomes[key] !== null);
  const owning = steps.filter(({ declaration }: Json) => declaration.kind);
  const objects = (wish: Json = []) => (wish === 'any' ? wish : new Set(wish));
  return {
    owner,
    steps,
    outcomes: new Map(ran.map((step: Json) => [step, { synced: [], ...outcomes[step.key] }])),
    wishes: new Map(
      owning.map((step: Json) => [
        step,
        { kinds: new Set([groupKind(step.declaration.kind)]), objects: objects(wishes[step.key]) },
      ]),
    ),
    ...rest,
  };
}

/** Such as `wait servers` or `keep for good`. */
function verdictOn(candidate: Json, situation: Json = {}): string {
  const { action, after, forGood, warns, undecided, propagation }: Json = decide(candidate, situationOf(situation));
  const awaited = action === 'wait' ? after.map(({ key }: Json) => key) : [];
  return [action, ...awaited, forGood && 'for good', warns && 'and warn', undecided && 'undecided', propagation]
    .filter(Boolean)
    .join(' ');
}

describe('a child that no step has asked for', () => {
  const name = 'ConfigMap/shop/old';
  test.each<[string, Json, Json, string]>([
    ['goes when all is done', {}, {}, 'remove'],
    ['stays if it is marked to keep', { keep: true }, {}, 'keep for good'],
    [
      'stays if its syncer now keeps',
      {},
      { steps: [stepOf('config', ConfigMap, [], { deletion: 'keep' })] },
      'keep for good',
    ],
    ['stays while its syncer is paused', {}, { outcomes: { config: { paused: true } } }, 'keep'],
    ['stays while its waiting syncer names it', {}, { outcomes: { config: null }, wishes: { config: [name] } }, 'keep'],
    [
      'stays while another waiting syncer names it',
      {},
      { outcomes: { other: null }, wishes: { other: [name] } },
      'keep',
    ],
    [
      'is undecided while its syncer lacks a name',
      {},
      { outcomes: { config: null }, wishes: { config: 'any' } },
      'keep undecided',
    ],
    [
      'waits for another syncer that lacks a name',
      {},
      { outcomes: { other: null }, wishes: { other: 'any' } },
      'wait other',
    ],
    [
      'does not wait for a syncer that names another',
      {},
      { outcomes: { other: null }, wishes: { other: ['ConfigMap/shop/x'] } },
      'remove',
    ],
    [
      'does not wait for a syncer of another kind',
      {},
      { outcomes: { space: null }, wishes: { space: 'any' } },
      'remove',
    ],
    ['waits for its successor', {}, { outcomes: { config: { waiting: 'x' }, servers: null } }, 'wait config servers'],
    ['waits for a dependent', {}, { outcomes: { servers: { waiting: 'x' } } }, 'wait servers'],
    [
      'goes in a plan that assumes the dependent ready',
      {},
      { outcomes: { servers: { waiting: 'x', assumedReady: true } } },
      'remove',
    ],
    ['waits while an input is skipped', {}, { outcomes: { input: { skipped: true } } }, 'wait config servers'],
    [
      'waits for old pods',
      {},
      { outcomes: { servers: setWith({ observedGeneration: 2, replicas: 3, updatedReplicas: 2 }) } },
      'wait servers',
    ],
    [
      'waits for a current status',
      {},
      { outcomes: { servers: setWith({ observedGeneration: 1, replicas: 3, updatedReplicas: 3 }) } },
      'wait servers',
    ],
    [
      'goes once the pods are new',
      {},
      { outcomes: { servers: setWith({ observedGeneration: 2, replicas: 3, updatedReplicas: 3 }) } },
      'remove',
    ],
    [
      'of a removed syncer waits for every syncer of its kind',
      { syncer: 'gone' },
      { outcomes: { other: { waiting: 'x' } } },
      'wait other',
    ],
    [
      'of a removed syncer waits for any old pods',
      { syncer: 'gone' },
      { steps: [servers], outcomes: { servers: setWith({ replicas: 1 }) } },
      'wait servers',
    ],
    ['of an earlier owner is reported', { ownerUid: 'before' }, {}, 'keep for good and warn'],
    [
      'of an earlier owner is not reported too soon',
      { ownerUid: 'before' },
      { outcomes: { config: null, servers: null } },
      'keep for good',
    ],
  ])('%s', (_name, annotation, situation, expected) => {
    expect(verdictOn(childOf(oldMap, annotation), situation)).toBe(expected);
  });

  test('that is in the way does not wait for dependents', () => {
    expect(verdictOn(childOf(oldMap, {}, { isInTheWay: true }), { outcomes: { config: null, servers: null } })).toBe(
      'remove',
    );
  });

  test('that is in the way still waits for a syncer that may want it', () => {
    expect(
      verdictOn(childOf(oldMap, {}, { isInTheWay: true }), { outcomes: { other: null }, wishes: { other: 'any' } }),
    ).toBe('wait other');
  });

  test.each([
    ['shop', 'keep and warn'],
    ['empty', 'remove'],
  ])('that is the namespace %s is judged by the wanted children in it', (name, expected) => {
    const namespace = childOf(objectOf(Namespace, { name, namespace: undefined }), { syncer: 'space' });
    expect(verdictOn(namespace, { outcomes: { config: synced(objectOf(ConfigMap)) } })).toBe(expected);
  });
});

describe('an unwanted namespace', () => {
  const namespace = childOf(objectOf(Namespace, { name: 'shop', namespace: undefined }), { syncer: 'space' });
  test.each<[string, Json, Json, string]>([
    ['goes with an unwanted child', {}, {}, 'remove'],
    ['stays for a kept child', { keep: true }, {}, 'keep and warn'],
    ['stays for an undecided child', {}, { outcomes: { config: null }, wishes: { config: 'any' } }, 'keep and warn'],
    ['waits as long as its child does', {}, { outcomes: { servers: { waiting: 'x' } } }, 'wait servers'],
    ['of a deleted owner goes with a referenced child', {}, { owner: leaving() }, 'remove'],
    ['of a deleted owner stays for a kept child', { keep: true }, { owner: leaving() }, 'keep for good and warn'],
  ])('%s', (_name, annotation, situation, expected) => {
    expect(verdictOn(namespace, { children: [namespace, childOf(oldMap, annotation)], ...situation })).toBe(expected);
  });
});

describe('an object that has to be recreated', () => {
  const labels = { app: 'db' };
  const set = ({ whenDeleted = 'Retain', claim = 'data', ...spec }: Json = {}) =>
    objectOf(
      StatefulSet,
      {},
      {
        spec: {
          selector: { matchLabels: labels },
          template: { metadata: { labels } },
          volumeClaimTemplates: [{ metadata: { name: claim } }],
          persistentVolumeClaimRetentionPolicy: { whenDeleted },
          ...spec,
        },
      },
    );
  const moved = { selector: { matchLabels: { app: 'new' } } };
  const deployment = (spec: Json = {}) => ({ ...set(spec), kind: Deployment.kind });
  test.each<[string, Json, string]>([
    ['goes', { object: oldMap }, 'remove'],
    ['stays if its syncer lacks an input', { object: oldMap, step: config }, 'keep undecided'],
    ['stays if it is a claim', { object: objectOf(PersistentVolumeClaim) }, 'keep for good'],
    ['stays if it owns claims', { object: oldMap, ownedClaims: ['data-0'] }, 'keep for good'],
    [
      'stays while it would linger with its values',
      { object: objectOf(Secret, { finalizers: ['a.io/b'] }), carriesValues: true },
      'keep',
    ],
    ['hands its pods over', { object: set(), replacement: set() }, 'remove Orphan'],
    [
      'hands its claims over, even without pods',
      { object: set({ whenDeleted: 'Delete', replicas: 0 }), replacement: set() },
      'remove Orphan',
    ],
    [
      'releases its claims if it has no pods',
      { object: set({ replicas: 0 }), replacement: set(moved) },
      'remove Orphan',
    ],
    ['has nothing to hand over', { object: deployment({ replicas: 0 }), replacement: deployment() }, 'remove'],
    ['takes along pods that no longer match', { object: set(), replacement: set(moved) }, 'remove'],
    ['takes along pods that need another volume', { object: set(), replacement: set({ claim: 'logs' }) }, 'remove'],
    [
      'stays if its claims cannot be saved',
      { object: set({ whenDeleted: 'Delete' }), replacement: set(moved) },
      'keep for good',
    ],
    ['hands over the pods of a Deployment', { object: deployment(), replacement: deployment() }, 'remove Orphan'],
  ])('%s', (_name, candidate, expected) => {
    expect(verdictOn({ type: 'replaced', ...candidate }, { outcomes: { input: { skipped: true } } })).toBe(expected);
  });
});

describe.each(['named', 'external'])('a %s candidate', (type) => {
  test('goes', () => expect(verdictOn({ type, step: config })).toBe('remove'));

  test('stays if its syncer lacks an input', () => {
    expect(verdictOn({ type, step: servers }, { outcomes: { input: { skipped: true } } })).toBe('keep undecided');
  });
});

describe('with a deleted owner', () => {
  const far = childOf(objectOf(ConfigMap, { namespace: 'far' }));
  const custom = (metadata: Json) =>
    childOf(objectOf(owner, { ...reference, ...metadata }), {}, { target: { kind: {} } });
  const ordered = (...steps: Json[]) => ({ lingering: new Set(steps) });
  test.each<[string, Json, Json, string]>([
    ['a child in another namespace goes', far, {}, 'remove'],
    ['a child in another cluster goes', childOf(objectOf(ConfigMap), {}, { isLocal: false }), {}, 'remove'],
    ['an external resource goes', { type: 'external', step: config }, {}, 'remove'],
    ['a referenced child is left to the collector', childOf(oldMap), {}, 'keep for good'],
    ['a kept child stays', { ...far, annotation: { ...far.annotation, keep: true } }, {}, 'keep for good'],
    [
      "an earlier owner's child stays",
      { ...far, annotation: { ...far.annotation, ownerUid: 'before' } },
      {},
      'keep for good',
    ],
    ['an orphaning delete spares a child', far, { owner: leaving({ finalizers: ['orphan'] }) }, 'keep for good'],
    ['an ordered teardown removes a referenced child', childOf(oldMap), ordered(), 'remove'],
    ['an ordered teardown spares an orphan', childOf(objectOf(ConfigMap)), ordered(), 'keep for good'],
    ['an ordered teardown waits for dependents', childOf(oldMap), ordered(servers), 'wait servers'],
    ['an ordered teardown does not wait for others', childOf(oldMap), ordered(other), 'remove'],
    [
      "an ordered teardown waits for a workload's pods",
      childOf(objectOf(StatefulSet, reference), { syncer: 'servers' }),
      ordered(),
      'remove Foreground',
    ],
    ['an ordered teardown waits for what a custom resource owns', custom({}), ordered(), 'remove Foreground'],
    ['an ordered teardown lets a finalizer go first', custom({ finalizers: ['a.io/backup'] }), ordered(), 'remove'],
  ])('%s', (_name, candidate, situation, expected) => {
    expect(verdictOn(candidate, { owner: leaving(), ...situation })).toBe(expected);
  });
});

test.each<[string, Json, Json, boolean]>([
  ['an unreferenced child that waits', childOf(objectOf(ConfigMap)), { action: 'wait' }, true],
  ['a referenced child that waits', childOf(oldMap), { action: 'wait' }, false],
  ['a child that is removed', childOf(objectOf(ConfigMap)), { action: 'remove' }, false],
  ['a child that is kept for good', childOf(objectOf(ConfigMap)), { action: 'keep', forGood: true }, false],
  ['a clean-up that has to wait', { type: 'external' }, { action: 'keep' }, true],
])('the finalizer follows from the verdict on %s', (_name, candidate, verdict, expected) => {
  expect(needsFinalizer({ candidate, verdict }, owner)).toBe(expected);
});

test.each([
  ['runs', [], 'wait jobs'],
  ['has finished', [{ type: 'Complete', status: 'True' }], 'remove'],
])("a removed syncer's ConfigMap, beside a waiting syncer's Job that %s", (_state, conditions, expected) => {
  const job = childOf(objectOf(Job, {}, { status: { conditions } }), { syncer: 'jobs' });
  const situation = { steps: [stepOf('jobs', Job)], outcomes: { jobs: null }, children: [job] };
  expect(verdictOn(childOf(oldMap), situation)).toBe(expected);
});
