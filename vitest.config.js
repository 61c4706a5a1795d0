import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { v8Flags } from './test/helpers/v8-flags.ts';

const local = (path) => fileURLToPath(new URL(path, import.meta.url));

// The control planes inherit these. Fewer collections and fewer spinning threads make them much cheaper to run.
process.env.GOGC ??= '400';
process.env.GOMAXPROCS ??= '1';
// This is kubeadm's value. Our default serves watches without a resourceVersion, but triples the cost of an idle server.
process.env.ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL ??= '5s';

// With no number of its own, a project takes the root's, which is the only one that `--maxWorkers` changes.
const project = (name, include, options) => ({
  extends: true,
  test: { name, include: [include].flat(), maxWorkers: 0, ...options },
});
const testsIn = (folder) => `test/${folder}/**/*.test.ts`;
const clusterTests = 'test/**/*.cluster.test.ts';

// Loading the library costs more than most test files do, so a worker keeps its modules from one file to the next.
// A file that mocks a module, or sets what a module reads as it loads, needs a process of its own.
const isolatedTests = readdirSync(local('test'), { recursive: true })
  .map((file) => `test/${file}`)
  .filter((file) => file.endsWith('.test.ts') && /\bvi\.(mock|hoisted)\(/.test(readFileSync(local(file), 'utf8')));

// Vitest runs a project's global setup only when one of its tests is selected.
const withCluster = { globalSetup: ['test/helpers/global-setup.ts'], testTimeout: 180_000, hookTimeout: 240_000 };

// The corpus is not in the repository, the package's tests install from the network, and the release's tests need the
// git history. So these run only on request: `vitest run --project NAME`, or `vitest run test/NAME/FILE`.
const requested = ['corpus', 'package', 'release'].filter((name) =>
  process.argv.some((argument) => new RegExp(`^(--project=)?${name}$|(^|/)test/${name}\\b`).test(argument)),
);

// A long file that starts late leaves the other workers idle. Projects stay together, since they share no workers.
const projectOrder = ['faults', 'unit', 'cluster'];
const longTests = /\/test\/(cli|demo|recipes|rollout|syncers|types|webhooks)\/|generated|replicas|partial-failures/;

class LongTestsFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ project, moduleId }) => 2 * projectOrder.indexOf(project.name) + (longTests.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  // Vite leaves .cts files out by default.
  oxc: { include: /\.[cm]?ts$/ },
  resolve: {
    alias: [
      { find: /^kube-syncer$/, replacement: local('src/index.ts') },
      { find: /^kube-syncer\/testing$/, replacement: local('src/testing/index.ts') },
    ],
  },
  test: {
    // More than the cores of a small machine, since many tests mostly wait for the control plane.
    maxWorkers: 5,
    isolate: false,
    execArgv: v8Flags,
    // Otherwise each project, in each run, compiles the whole library again.
    experimental: { fsModuleCache: true },
    setupFiles: ['test/helpers/setup.ts'],
    sequence: { sequencer: LongTestsFirst },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    teardownTimeout: 60_000,
    env: {
      // No test may fall back on the developer's own cluster, or on the one that it runs in.
      KUBECONFIG: local('test/no-such-kubeconfig'),
      KUBERNETES_SERVICE_HOST: '',
      KUBERNETES_SERVICE_PORT: '',
      // Only the global setup may download a control plane. Tests get an empty index of releases.
      KUBE_SYNCER_ENVTEST_INDEX: 'data:,{"releases":{}}',
      // With this set, every Node process parses all root certificates as it starts. Only installs use the network.
      ...(!requested.includes('package') && { NODE_EXTRA_CA_CERTS: '' }),
    },
    projects: [
      project('unit', 'test/**/*.test.ts', {
        exclude: [clusterTests, ...isolatedTests, testsIn('{faults,corpus,package,release}')],
      }),
      project('cluster', clusterTests, { ...withCluster, exclude: isolatedTests }),
      project('isolated-unit', isolatedTests, { isolate: true, exclude: [clusterTests] }),
      project('isolated-cluster', isolatedTests, {
        ...withCluster,
        isolate: true,
        exclude: ['**/!(*.cluster).test.ts'],
      }),
      project('faults', testsIn('faults'), withCluster),
      ...requested.map((name) =>
        project(name, testsIn(name), { ...withCluster, testTimeout: 600_000, hookTimeout: 600_000 }),
      ),
    ],
  },
});
