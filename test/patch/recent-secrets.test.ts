import { encodeSecret } from 'kube-syncer';
import { expect, test } from 'vitest';
import { RecentSecrets } from '../../src/patch/recent-secrets.js';
import { digest, freeze } from '../../src/support/json.js';

const passwordOf = (index: number) => digest(String(index), 24);

/** Which of these many Secrets a later call masks, after one call has read them all. */
function maskedAfterReading(count: number, padding: string) {
  const recent = new RecentSecrets();
  const reading = recent.redactor();
  for (let index = 0; index < count; index++) {
    const data = encodeSecret({ password: passwordOf(index), padding });
    reading.learn(freeze({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login', uid: 'same' }, data }));
  }
  const later = recent.redactor();
  return Array.from({ length: count }, (_, index) => later.text(passwordOf(index)) === '***');
}

test('a later call masks hundreds of Secrets, and the earlier versions of one', () => {
  expect(maskedAfterReading(300, '')).not.toContain(false);
});

test('the latest 2 MiB are remembered, and much older ones are not', () => {
  const masked = maskedAfterReading(60, 'x'.repeat(75_000));
  expect([masked[0], ...masked.slice(-20)]).toEqual([false, ...Array(20).fill(true)]);
});
