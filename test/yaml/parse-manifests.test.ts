import { parseManifests } from 'kube-syncer';
import { expect, it } from 'vitest';
import { KubeSyncerError } from '../../src/support/errors.js';
import { header, sample } from '../helpers/yaml.js';

it('reads what helm template prints, without its empty documents', () => {
  const text = `---\n# Source: a.yaml\n${header}spec: 1\n---\n# Source: off.yaml\n\n---\n# Source: b.yaml\n${header}spec: 2\n`;
  expect(parseManifests(text)).toEqual([sample(1), sample(2)]);
});

it("flattens a List, from text or from a file's bytes", () => {
  const text = `\ufeff${JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [sample('é'), sample(2)] })}`;
  for (const input of [text, Buffer.from(text, 'utf16le')])
    expect(parseManifests(input)).toEqual([sample('é'), sample(2)]);
});

it('names the text and the line of a fault, and not the value', () => {
  const parse = () => parseManifests(`${header}---\n${header}stringData: {password: *hunter2}`, 'chart');
  expect(parse).toThrow(KubeSyncerError);
  expect(parse).toThrow(/^chart:8:24: no anchor(?!.*hunter2)/);
});

const secret = 'apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n';

it.each([
  [`${secret}stringData: {password: abc,hunter2}`, '4:28'],
  [`${secret}data: {password=hunter2}`, '4:8'],
  [`shared: &shared {password: abc,hunter2}\n${secret}stringData: {<<: *shared}`, '1:32'],
  ['apiVersion: v1\nkind: SecretList\nitems:\n- metadata: {name: a}\n  stringData: {pin: 12,hunter2}', '5:24'],
])("refuses a part of a Secret's value that YAML takes for a key (%#)", (text, place) => {
  expect(() => parseManifests(text)).toThrow(new RegExp(`^manifests:${place}: a Secret's key has no(?!.*hunter2)`));
});

it("takes a Secret's key with an empty value, and a key without a colon in another kind", () => {
  expect(parseManifests(`${secret}stringData: {a: , b: "c,d"}`)).toMatchObject([{ stringData: { a: null, b: 'c,d' } }]);
  expect(parseManifests(`${header}data: {a}`)).toMatchObject([{ data: { a: null } }]);
});

it('refuses what is not text', () => {
  expect(() => parseManifests(undefined as never)).toThrow('manifests: expected text or bytes');
});
