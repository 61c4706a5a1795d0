import { setTimeout as sleep } from 'node:timers/promises';
import { CoreV1Api, type KubeConfig } from '@kubernetes/client-node';
import { ConfigMap, createEngine, ResourceQuota, type Engine, type ObjectRef } from 'kube-syncer';

const teamLabel = 'embedded.kube-syncer.dev/team';

/** The part that kube-syncer took over: a read, a comparison and a create or a patch for each object. */
async function provide(engine: Engine, namespace: ObjectRef, team: string): Promise<void> {
  // The items of a client-node list do not say what they are.
  const owner = { apiVersion: 'v1', kind: 'Namespace', metadata: namespace.metadata };
  const place = { owner, namespace: namespace.metadata?.name, name: 'team' };
  const results = [
    await engine.createOrPatch(ConfigMap, {
      ...place,
      mutate(map) {
        map.data = { team };
      },
    }),
    await engine.createOrPatch(ResourceQuota, {
      ...place,
      mutate({ spec }) {
        spec.hard = { pods: '20', 'requests.cpu': '500m' };
      },
    }),
  ];
  for (const { operation, object } of results) {
    if (operation !== 'unchanged') console.log(`${operation} ${object.kind} ${place.namespace}/${place.name}`);
  }
}

/** An operator's own loop, with its own client. Gives whether its last round had no failure. */
export async function runLoop(
  kubeConfig: KubeConfig,
  options: { once: boolean; signal: AbortSignal },
): Promise<boolean> {
  const { once, signal } = options;
  const core = kubeConfig.makeApiClient(CoreV1Api);
  const engine = await createEngine({ name: 'team-defaults', kubeConfig });
  try {
    for (;;) {
      let succeeded = true;
      const fail = (error: unknown): undefined => {
        succeeded = false;
        console.error(String(error));
      };
      const list = await core.listNamespace({ labelSelector: teamLabel }).catch(fail);
      for (const namespace of list?.items ?? []) {
        if (namespace.metadata?.deletionTimestamp) continue;
        await provide(engine, namespace, namespace.metadata?.labels?.[teamLabel] ?? '').catch(fail);
      }
      if (!once) await sleep(10_000, undefined, { signal }).catch(() => undefined);
      if (once || signal.aborted) return succeeded;
    }
  } finally {
    await engine.close();
  }
}
