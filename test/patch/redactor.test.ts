import fc from 'fast-check';
import { ConfigMap, Deployment, encodeSecret, Secret } from 'kube-syncer';
import { describe, expect, it } from 'vitest';
import { Redactor } from '../../src/patch/redactor.js';
import { freeze } from '../../src/support/json.js';
import type { Json } from '../helpers/admin.js';
import { stored, unborn, withPod } from './mutations.js';

function knowing(...values: (string | Uint8Array)[]) {
  const redactor = new Redactor();
  for (const value of values) redactor.learn(freeze(stored(Secret, { data: encodeSecret({ value }) })));
  return redactor;
}

/** A redactor that learnt the value between other messages and other values. */
function busy(value: string) {
  const redactor = knowing();
  for (let count = 0; count < 40; count++) {
    redactor.learn(
      freeze(stored(Secret, { data: encodeSecret({ value: count === 20 ? value : `${count}`.repeat(9) }) })),
    );
    redactor.text('a message');
  }
  return redactor;
}

describe('a fork', () => {
  it('masks the values and fragments that its origin knows, and keeps its own to itself', () => {
    const origin = knowing('pin4', 'inherited-from-the-origin');
    const fork = origin.fork();
    expect(fork.text('pin4 and from-the-origin')).toBe('*** and ***');
    fork.learn(freeze(stored(Secret, { data: encodeSecret({ value: 'learnt-later' }) })));
    expect([fork.text('learnt-later'), origin.text('learnt-later')]).toEqual(['***', 'learnt-later']);
  });
});

const base64 = (text: string) => Buffer.from(text).toString('base64');
const value = 'p@ss "wörd"\n/🔑 with+more?';
const filler = 'x'.repeat(100_000);

describe.each([
  ['a value', () => knowing(value)],
  ['a value among many', () => busy(value)],
  ['a part of a large value', () => busy(`${filler}${value}${filler}`)],
])('%s', (_what, create) => {
  it.each<[string, (text: string) => string]>([
    ['as it is', (text) => text],
    ['in JSON', (text) => JSON.stringify(text).slice(1, -1)],
    [
      'in JSON that is all ASCII',
      (text) => text.replace(/[^a-z]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`),
    ],
    ['in a URL', encodeURIComponent],
    ['in base64', base64],
    ['in base64url', (text) => Buffer.from(text).toString('base64url')],
  ])('is masked %s', (_how, spell) => {
    expect(create().text(`got <${spell(value)}> here`)).toBe('got <***> here');
  });

  it.each(['u:', 'me:', 'you:'])('is masked in base64 behind %s', (user) => {
    expect(create().text(`Basic ${base64(user + value)}`)).toMatch(/^Basic \w{2,5}\*\*\*$/);
  });
});

it.each(['correct horse battery staple', 'a b!c'])('masks %j as a form or a query spells it', (password) => {
  const redactor = new Redactor();
  redactor.learn({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'login' },
    data: { password: base64(password) },
  });
  expect(redactor.text(`GET /?${new URLSearchParams({ password })}`)).toBe('GET /?password=***');
  expect(redactor.text(`${new URLSearchParams({ part: password.slice(0, 13) })}`)).toBe('part=***');
});

describe.each([`Zq3v&'="8$K%1<p`, `ö&'"$%`])('the password %s in a configuration file', (password) => {
  const inJson = (text: string) => JSON.stringify(text).slice(1, -1);
  const inGoJson = (text: string) => inJson(text).replaceAll('&', '\\u0026');
  it.each<[string, (text: string) => string]>([
    [
      'XML',
      (text) =>
        text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('"', '&#34;').replaceAll("'", '&#x27;'),
    ],
    ['SQL', (text) => text.replaceAll("'", "''")],
    ['a shell', (text) => text.replaceAll("'", "'\\''")],
    ["a container's env", (text) => text.replaceAll('$', () => '$$')],
    ['a properties file', (text) => text.replace(/[=$]/g, '\\$&')],
    ['JSON', inJson],
    ['hex', (text) => Buffer.from(text).toString('hex')],
  ])('is masked as %s spells it, also when that is quoted', (_format, spell) => {
    const redactor = knowing(password);
    expect(redactor.json({ file: `ü: (${spell(password)})` })).toEqual({ file: 'ü: (***)' });
    expect(redactor.text(`got (${inGoJson(spell(password))})`)).toBe('got (***)');
  });
});

it('masks a short password in base64 behind a user', () => {
  expect(knowing('pw123').text(`Basic ${base64('root:pw123')}`)).toBe('Basic cm9vdD***');
});

it.each(['\\u0076', '&#118;'])('does not confirm a guess that the subject spells with %s', (escape) => {
  const redactor = knowing('Zq3vX8mK1pLw7RtY');
  const guess = `Zq3${escape}X8mK1`;
  redactor.learnSubject(stored(ConfigMap, { data: { guess } }));
  const message = `${guess} ${JSON.stringify(guess).replace('&', '\\u0026')}`;
  expect(redactor.text(message)).toBe(message);
});

it.each([':', '=', ' '])('masks a value that follows %j in a key', (separator) => {
  const redactor = new Redactor();
  const key = `password${separator}s3cr3t`;
  redactor.learn(unborn(Secret, { data: { [key]: '' } }));
  expect(redactor.text(`data[${key}]: Invalid value`)).toBe(`data[password${separator}***]: Invalid value`);
});

it('masks a run of eight characters wherever it lies in a value, and no shorter one', () => {
  const secret = 'Zq3vX8mK1pLw7RtY5nBc2HdJ';
  for (const redactor of [knowing(secret), busy(secret), knowing(filler + secret)]) {
    for (let at = 0; at + 8 <= secret.length; at++) {
      const [long, short] = [secret.slice(at, at + 8), secret.slice(at, at + 7)];
      expect(redactor.text(`${long} ${short}`)).toBe(`*** ${short}`);
    }
  }
});

it('masks a short value only whole, and none of under four characters', () => {
  expect(knowing('s3cr', 'abc').text(`s3cr s3c ${base64('s3cr')} abc`)).toBe('*** s3c *** abc');
});

it('leaves no value in any message', () => {
  const text = (minLength: number) => fc.string({ unit: 'binary', minLength });
  const secrets = text(4).filter((secret) => secret.trim().length >= 4 && !secret.includes('*'));
  const property = fc.property(secrets, text(0), text(0), (secret, before, after) => {
    expect(knowing(secret).text(before + secret + after)).not.toContain(secret);
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});

it('learns from a draft that is still being edited', () => {
  const redactor = busy('first-value');
  const draft = redactor.learn(unborn(Secret, { data: {} }));
  expect(redactor.text('generated-later')).toBe('generated-later');
  draft.data.key = 'generated-later';
  expect(redactor.text('first-value generated-later enerated-late')).toBe('*** *** ***');
});

it('reads each Secret once, however much it masks', () => {
  let reads = 0;
  const redactor = new Redactor();
  for (let count = 0; count < 200; count++) {
    const data = Object.defineProperty({}, 'key', { enumerable: true, get: () => (reads++, base64(`value-${count}`)) });
    redactor.learn(Object.freeze(stored(Secret, { data })));
    expect(redactor.paths([`data["value-${count}"]`])).toEqual([count < 10 ? `data["value-${count}"]` : 'data["***"]']);
  }
  expect(reads).toBe(200);
});

describe("a Secret's previous value in a child", () => {
  const after = (before: Json, sent: Json) => {
    const redactor = knowing('NEW-password');
    redactor.learnWrite(before, sent);
    return redactor;
  };
  const map = (config: string) => stored(ConfigMap, { data: { config } });
  const app = (image: string, ...env: Json[]) =>
    stored(Deployment, withPod({ containers: [{ name: 'main', image, env }] }));

  it('is masked where the new value replaces it, but the unchanged lines are not', () => {
    const redactor = after(map('maxmemory 64mb\npass 0ld.s3cret'), map('maxmemory 64mb\npass NEW-password'));
    expect(redactor.text('was:0ld.s3cret, with maxmemory 64mb')).toBe('was:***, with maxmemory 64mb');
  });

  it('is masked where it is removed, but other changed fields are not', () => {
    const redactor = after(app('registry/app:1', { name: 'KEY', value: '0ld.s3cret' }), app('registry/app:2'));
    expect(redactor.text('registry/app:1 has 0ld.s3cret')).toBe('registry/app:1 has ***');
  });

  it('is masked when mutate has failed', () => {
    expect(after(map('pg://u:0ld.s3cret@db'), undefined).text('cannot change 0ld.s3cret')).toBe('cannot change ***');
  });
});
