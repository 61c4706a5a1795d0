import { expect, test } from 'vitest';
import { compileErrors } from '../support/typescript.js';

test('the type tests compile, and each line that must not is refused', async () => {
  expect(await compileErrors('test/types/tsconfig.json')).toBe('');
}, 240_000);
