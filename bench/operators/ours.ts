import { createManager } from 'kube-syncer';
import { kubeConfig, obey, passed, workers } from './harness.js';
import { mysqlOperator } from './mysql-operator.js';

// Metrics are on, since controller-runtime always collects its own.
const manager = await createManager(mysqlOperator(passed), { kubeConfig, workers, metricsAddress: '127.0.0.1:0' });
const stopping = new AbortController();
obey({ resync: manager.resync, stop: () => stopping.abort() });
await manager.run(stopping.signal);
