import { isDeepStrictEqual } from 'node:util';
import { ConfigMap, defineController, watch } from 'kube-syncer';
import { Shoot } from '../../schemas/gardener-shoot.js';

/** Writes a ConfigMap's version into the Shoots that take their audit policy from it, so that they are reconciled. */
export const auditPolicy = defineController(ConfigMap, {
  name: 'shoot-configmap',
  workers: 3,
  uses: { patches: [Shoot] },
  changed: (previous, current) => !isDeepStrictEqual(previous.data, current.data),
  // In Gardener, an admission plugin fills in a new reference.
  watches: [
    watch(Shoot, {
      changed: (previous, current) => !isDeepStrictEqual(policyOf(previous), policyOf(current)),
      keys(shoot) {
        const name = policyOf(shoot)?.name;
        return name ? [`${shoot.metadata.namespace}/${name}`] : [];
      },
    }),
  ],
  async reconcile({ object: map, list, patch }) {
    if (!map) return;
    const { namespace, name, resourceVersion } = map.metadata;
    const shoots = (await list(Shoot, { namespace })).filter((shoot) => policyOf(shoot)?.name === name);
    for (const shoot of shoots) {
      await patch(Shoot, shoot, (draft) => {
        const policy = policyOf(draft);
        if (policy?.name === name) policy.resourceVersion = resourceVersion;
      });
    }
  },
});

function policyOf({ spec }: Pick<Shoot, 'spec'>): { name?: string; resourceVersion?: string } | undefined {
  return spec.kubernetes.kubeAPIServer?.auditConfig?.auditPolicy?.configMapRef;
}
