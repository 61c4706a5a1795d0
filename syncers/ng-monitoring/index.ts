import { defineController, defineOperator } from 'kube-syncer';
import { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { cluster } from './cluster.js';
import { config } from './config.js';
import { phaseOf } from './phase.js';
import { claims, reclaimPolicy } from './reclaim-policy.js';
import { mountedConfig, pods, running } from './running.js';
import { service } from './service.js';
import { statefulSet } from './stateful-set.js';
import { clientSecret, tlsAssets } from './tls.js';
import { validate } from './validate.js';

const controller = defineController(TidbNGMonitoring, {
  retry: { baseMs: 1000, maxMs: 100_000 },
  validate,
  // What the status needs comes first, so that it is there after a failure too.
  syncers: {
    running,
    pods,
    cluster,
    claims,
    reclaimPolicy,
    clientSecret,
    tlsAssets,
    service,
    mountedConfig,
    config,
    statefulSet,
  },
  status(status, { synced }) {
    const set = synced.statefulSet ?? synced.running;
    if (!set) return;
    status.ngMonitoring = {
      statefulSet: set.status,
      synced: synced.pods !== undefined,
      phase: phaseOf(set, synced.pods ?? []),
    };
  },
});

export default defineOperator({ name: 'ng-monitoring', controllers: [controller], crds: [TidbNGMonitoring] });
