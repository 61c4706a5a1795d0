import { defineController, defineConversion, defineKind } from 'kube-syncer';
import { expect, test } from 'vitest';
import { convert } from '../../src/conversion/convert.js';
import { versionsFor } from '../../src/webhooks/versions.js';
import type { Json } from '../helpers/admin.js';

const [text, number] = [{ type: 'string' }, { type: 'integer' }];
const versionOf = (version: string, properties: Json): Json =>
  defineKind({
    apiVersion: `example.com/${version}`,
    kind: 'Store',
    plural: 'stores',
    schema: { type: 'object', properties: { spec: { type: 'object', properties } } },
  });

const keyedBy = (key: string) => ({ 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });

/** The old version has a map of disks, and the new one a list whose items are told apart by `key`. */
function editedByOldClient(key: string, spec: Json, edit: (old: Json) => void, list = {}) {
  const Old = versionOf('v1beta1', { disks: { type: 'object', additionalProperties: number } });
  const disk = { type: 'object', required: [key], properties: { [key]: text, size: number, class: text } };
  const New = versionOf('v1', { backup: { ...text, maxLength: 5 }, disks: { type: 'array', items: disk, ...list } });
  const conversion = defineConversion(Old, New, {
    up: ({ spec: { disks = {} } }: Json) => ({
      spec: {
        disks: Object.keys(disks)
          .sort()
          .map((name) => ({ [key]: name, size: disks[name] })),
      },
    }),
    down: ({ spec: { disks = [] } }: Json) => ({
      spec: { disks: Object.fromEntries(disks.map((one: Json) => [one[key], one.size])) },
    }),
  } as Json);
  const versions = versionsFor(
    { controllers: [defineController(New, { syncers: {} })], conversions: [conversion] },
    New,
  );
  const old = structuredClone(
    convert(versions, { apiVersion: New.apiVersion, kind: 'Store', metadata: { name: 'a' }, spec }, Old.apiVersion),
  );
  edit(old);
  return convert(versions, old, New.apiVersion) as Json;
}

test.each(['name', 'id'])('an edit reaches the right item of a list that the round trip sorts by %s', (key) => {
  const [wal, data] = [
    { [key]: 'wal', size: 10, class: 'ssd' },
    { [key]: 'data', size: 500, class: 'hdd' },
  ];
  const { spec } = editedByOldClient(key, { disks: [wal, data] }, (old) => (old.spec.disks.wal = 20));
  expect(spec.disks).toEqual([data, { ...wal, size: 20 }]);
});

test.each(['name', 'id'])('an item with a unique %s keeps its fields when it is edited and the list changes', (key) => {
  const [wal, data] = [
    { [key]: 'wal', size: 10, class: 'ssd' },
    { [key]: 'data', size: 500, class: 'hdd' },
  ];
  const list = key === 'name' ? {} : keyedBy(key);
  const after = (disks: object) =>
    editedByOldClient(key, { disks: [wal, data] }, (old) => (old.spec.disks = disks), list).spec.disks;
  expect(after({ wal: 20, data: 500, logs: 1 })).toEqual([data, { [key]: 'logs', size: 1 }, { ...wal, size: 20 }]);
  expect(after({ wal: 20 })).toEqual([{ ...wal, size: 20 }]);
  expect(after({ wal: 500, data: 10 })).toEqual([
    { ...data, size: 10 },
    { ...wal, size: 500 },
  ]);
});

test.each([
  ['has its size', { logs: 10 }, {}],
  ['has its size in a longer list', { data: 500, logs: 10, tmp: 1 }, {}],
  ['is in another place', { a: 1, data: 500 }, {}],
  ['is in its place under another key', { data: 500, logs: 1 }, keyedBy('id')],
])('the fields of a removed item do not go to a new one that %s', (_name, disks, list) => {
  const [wal, data] = [
    { id: 'wal', size: 10, class: 'ssd' },
    { id: 'data', size: 500 },
  ];
  const { spec } = editedByOldClient('id', { disks: [wal, data] }, (old) => (old.spec.disks = disks), list);
  expect(spec.disks).toEqual(Object.entries(disks).map(([id, size]) => ({ id, size })));
});

test('a write is refused rather than erasing a stored field that a later rule rejects', () => {
  expect(() =>
    editedByOldClient('name', { backup: 'stored before the rule' }, (old) => (old.metadata.labels = { a: 'b' })),
  ).toThrow('correct them in example.com/v1');
});
