import { afterAll, vi } from 'vitest';
import './cheap-tls.js';

// The next test file runs in the same process.
afterAll(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.useRealTimers();
});
