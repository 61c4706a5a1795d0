import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^kube-syncer$/, replacement: source('index.ts') },
      { find: /^kube-syncer\/testing$/, replacement: source('testing/index.ts') },
    ],
  },
  test: { include: ['test/**/*.test.ts'] },
});
