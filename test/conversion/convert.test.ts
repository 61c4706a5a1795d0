import fc from 'fast-check';
import { defineController, defineConversion, defineKind, defineOperator } from 'kube-syncer';
import { checkConversions, convert } from 'kube-syncer/testing';
import { describe, expect, it } from 'vitest';
import { restored } from '../../src/conversion/merge.js';
import { withPlaceholders } from '../../src/conversion/placeholders.js';
import { crdsOf } from '../../src/manifests/operator-crds.js';
import type { Json } from '../helpers/admin.js';
import { queues } from './queues.js';

const { V1alpha1, V1beta1, V1, fromAlpha, fromBeta, stable, chained } = queues();
const annotation = 'kube-syncer.dev/only-in-v1';

const queue = ({ apiVersion }: { apiVersion: string }, spec: object, rest = {}): Json => ({
  ...{ apiVersion, kind: 'Queue', metadata: { name: 'jobs' }, spec },
  ...rest,
});
const to = (kind: Json, object: object): Json => structuredClone(convert(chained, object, kind));

/** What is stored after a client of another version has read, edited and written the object. */
function editedIn(kind: object, object: object, edit: (seen: Json) => unknown) {
  const seen = to(kind, object);
  edit(seen);
  return to(V1, seen);
}

describe('a conversion', () => {
  it('carries over the metadata and the status', () => {
    const metadata = { name: 'jobs', labels: { a: 'b' }, annotations: { c: 'd' }, finalizers: ['e.io/f'] };
    const status = { depth: 3, observedGeneration: 2, conditions: [{ type: 'Ready' }], inventory: { queue: [] } };
    expect(to(V1, queue(V1beta1, { size: 5 }, { metadata, status }))).toEqual(
      queue(V1, { replicas: 5 }, { metadata, status }),
    );
  });

  it('follows a chain', () => {
    expect(to(V1, queue(V1alpha1, { count: '4' }))).toEqual(queue(V1, { replicas: 4 }));
  });

  it('gives its functions the defaults', () => {
    expect(to(V1, queue(V1beta1, {})).spec).toEqual({ replicas: 1 });
  });

  it('makes up only the required fields that the server has taken from an applier', () => {
    const item = { type: 'object', required: ['size'], properties: { size: { type: 'integer' } } } as const;
    const schema = { type: 'object', properties: { disks: { type: 'array', items: item } } } as const;
    const fieldsV1 = { 'f:disks': { 'k:{"name":"a"}': { 'f:size': {} }, 'k:{"name":"b"}': { 'f:name': {} } } };
    const metadata = { name: 'jobs', managedFields: [{ operation: 'Apply', apiVersion: V1.apiVersion, fieldsV1 }] };
    const object = queue(V1, {}, { metadata, disks: [{ name: 'a' }, { name: 'b' }] });
    expect(withPlaceholders(schema, object)).toEqual({ ...object, disks: [{ name: 'a', size: 0 }, { name: 'b' }] });
    const emptied = { ...object, disks: null };
    expect(withPlaceholders({ ...schema, required: ['disks'] }, emptied)).toEqual({ ...object, disks: [] });
  });

  it.each([
    [() => JSON.parse('{'), /Queue jobs cannot be converted from .*v1beta1 to .*v1: .*JSON/],
    [() => undefined, /up must return an object/],
    [() => Promise.resolve({}), /must be synchronous/],
    [() => ({ spec: { replicas: NaN } }), /spec.replicas is NaN/],
  ])('names the object and the cause when it fails (%#)', (up: Json, message) => {
    const conversions = [defineConversion(V1beta1, V1, { up, down: () => ({ spec: { size: 1 } }) })];
    expect(() => convert({ ...chained, conversions }, queue(V1beta1, {}), V1)).toThrow(message);
  });
});

describe('what another version cannot hold', () => {
  const gold = queue(V1, { replicas: 2, tier: 'gold' }, { status: { replicas: 2 } });

  it('survives an edit by an old client, and leaves no annotation', () => {
    const stored = editedIn(V1beta1, gold, (seen) => (seen.spec.size = 3));
    expect(stored).toEqual({ ...gold, spec: { replicas: 3, tier: 'gold' } });
  });

  it('survives a chain', () => {
    const topics = [{ name: 'a', ttl: 1 }];
    const stored = editedIn(V1alpha1, queue(V1, { tier: 'gold', topics }), (seen) => (seen.spec.count = '7'));
    expect(stored).toEqual(queue(V1, { replicas: 7, tier: 'gold', topics }));
  });

  it('survives in the old version too', () => {
    const old = queue(V1beta1, { size: 2, legacy: 'x' });
    expect(to(V1beta1, to(V1, old))).toEqual(old);
  });

  it('stays with its item when a list is reordered, shortened and extended', () => {
    const topics = ['a', 'b', 'c'].map((name, ttl) => ({ name, ttl }));
    const edit = (seen: Json) => (seen.spec.topics = [{ name: 'c' }, { name: 'new' }, { name: 'a' }]);
    expect(editedIn(V1beta1, queue(V1, { topics }), edit).spec.topics).toEqual([topics[2], { name: 'new' }, topics[0]]);
  });

  it('goes when the client removes what held it', () => {
    const stored = editedIn(V1beta1, queue(V1, { topics: [{ name: 'a', ttl: 1 }] }), (seen) => delete seen.spec.topics);
    expect(stored.spec).toEqual({ replicas: 1 });
  });

  it.each([
    ['a changed value wins', 'fast', 'auto', 'off', 'off'],
    ['hidden items stay', ['a', 'b'], ['a'], ['c'], ['c', 'b']],
    ['an unnamed item is matched by place', [{ at: 1, x: 1 }], [{ at: 1 }], [{ at: 2 }], [{ at: 2, x: 1 }]],
    [
      'lookalikes keep their places',
      [
        { at: 1, x: 1 },
        { at: 1, x: 2 },
      ],
      [{ at: 1 }, { at: 1 }],
      [{ at: 2 }, { at: 1 }],
      [
        { at: 2, x: 1 },
        { at: 1, x: 2 },
      ],
    ],
    [
      'a shared name finds no item',
      [
        { name: 'a', at: 1, x: 1 },
        { name: 'a', at: 2 },
      ],
      [
        { name: 'a', at: 1 },
        { name: 'a', at: 2 },
      ],
      [{ name: 'a', at: 2, on: true }],
      [{ name: 'a', at: 2, on: true }],
    ],
    [
      'a moved item does not get the fields of its new place',
      [{ id: 'a', x: 1 }, { id: 'b' }],
      [{ id: 'a' }, { id: 'b' }],
      [{ id: 'b', on: true }, { id: 'c' }],
      [{ id: 'b', on: true }, { id: 'c' }],
    ],
    ['a new sibling joins a hidden object', { x: 1 }, undefined, { y: 2 }, { x: 1, y: 2 }],
  ])('is merged so that %s', (_name, full, reduced, edited, expected) => {
    expect(restored(full, reduced, edited)).toEqual(expected);
  });

  it('always comes back from an untouched object', () => {
    const topic = fc.record({ name: fc.constantFrom('a', 'b'), ttl: fc.nat() }, { requiredKeys: [] });
    const fields = { replicas: fc.nat(), tier: fc.constant('gold'), notes: fc.string(), topics: fc.array(topic) };
    const spec = fc.record(fields, { requiredKeys: ['replicas'] });
    const comesBack = fc.property(spec, fc.constantFrom<object>(V1alpha1, V1beta1), (spec, kind) => {
      expect(to(V1, to(kind, queue(V1, spec)))).toEqual(queue(V1, spec));
    });
    fc.assert(comesBack, { seed: 14, numRuns: 100 });
  });

  it('can be read but not written back if it is too large for an annotation', () => {
    const seen = to(V1beta1, queue(V1, { replicas: 2, notes: 'x'.repeat(300_000) }));
    expect(seen.spec).toEqual({ size: 2 });
    expect(() => to(V1, seen)).toThrow(/too large to keep in .*v1beta1; use .*v1$/);
  });

  it('is not stored in an older version that has no room for it', () => {
    const rolledBack = { ...chained, controllers: [defineController(V1beta1, { syncers: {} })] };
    expect(() => convert(rolledBack, queue(V1, { notes: 'x'.repeat(300_000) }), V1beta1)).toThrow('too large to keep');
  });

  it.each([
    'not JSON',
    '{"path":1}',
    '[{"path":["metadata"],"full":{"name":"other"}}]',
    '[{"path":["status"],"full":{"inventory":{"queue":[]}}}]',
    '[{"path":["__proto__","polluted"],"full":1},{"path":["spec","__proto__"],"full":{"polluted":1}}]',
  ])('is not taken from the edited annotation %s', (text) => {
    const metadata = { name: 'jobs', annotations: { [annotation]: text } };
    expect(to(V1, queue(V1beta1, { size: 2 }, { metadata }))).toStrictEqual(queue(V1, { replicas: 2 }));
  });

  it.each([
    '[{"path":["spec","tier"],"full":"platinum"}]',
    '[{"path":["spec","topics"],"full":7}]',
    '[{"path":["spec","replicas"],"full":"many","reduced":2}]',
  ])('is not stored from the annotation %s, which breaks the schema', (text) => {
    const metadata = { name: 'jobs', annotations: { [annotation]: text } };
    expect(() => to(V1, queue(V1beta1, { size: 2 }, { metadata }))).toThrow('holds fields that are not valid');
  });
});

describe('the declarations', () => {
  const operator = (options: object) => () => defineOperator({ name: 'queues', controllers: [stable], ...options });

  it("give a CRD that serves every version and stores the controller's", () => {
    const [crd]: Json[] = crdsOf({ ...chained, controllers: [defineController(V1beta1, { syncers: {} })] });
    expect(crd.spec.versions.map((one: Json) => [one.name, one.served, one.storage, one.deprecationWarning])).toEqual([
      ['v1beta1', true, true, 'use v1'],
      ['v1', true, false, undefined],
      ['v1alpha1', true, false, undefined],
    ]);
  });

  it('refuse two versions that nothing converts', () => {
    expect(operator({ crds: [V1beta1, V1] })).toThrow(/nothing converts Queue between .*add a defineConversion/);
    expect(operator({ conversions: [fromAlpha] })).toThrow(/nothing converts Queue/);
  });

  it('refuse two ways between the same versions', () => {
    expect(operator({ conversions: [fromBeta, fromBeta] })).toThrow(/conversions\[1\]: other conversions already lead/);
  });

  it('refuse a conversion between different kinds', () => {
    const Other = defineKind({
      apiVersion: V1.apiVersion,
      kind: 'Other',
      plural: 'queues',
      schema: { type: 'object' },
    });
    const same: Json = (object: Json) => object;
    expect(() => defineConversion(V1beta1, Other, { up: same, down: same })).toThrow('are different kinds');
  });
});

describe('checkConversions', () => {
  const check = (functions: object) => () => {
    const { up, down }: Json = { ...fromBeta, ...functions };
    const conversions = [defineConversion(V1beta1, V1, { up, down })];
    checkConversions({ ...chained, conversions }, [queue(V1, { replicas: 2 })]);
  };
  let calls = 0;

  it('passes conversions that undo each other, except for the fields that are listed', () => {
    const samples = [queue(V1, { replicas: 2, tier: 'gold' })];
    expect(() => checkConversions(chained, samples)).toThrow('spec.tier does not come back');
    expect(() => checkConversions(chained, samples, { unshared: ['spec.tier'] })).not.toThrow();
  });

  it.each([
    [{ up: ({ spec }: Json) => ({ spec: { replicas: spec.size + 1 } }) }, 'spec.replicas does not come back'],
    [{ up: ({ spec }: Json) => ({ spec: { replica: spec.size } }) }, 'spec.replica: is not a known field'],
    [{ up: () => ({ spec: { replicas: calls++ } }) }, 'another result the second time'],
  ])('finds a faulty one (%#)', (functions, message) => {
    expect(check(functions)).toThrow(message);
  });
});
