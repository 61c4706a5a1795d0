import { Namespace, type ObjectOf } from 'kube-syncer';
import { Mirror, type Target } from '../../schemas/mirror.js';

/** On a target namespace: the namespaces whose Mirrors may write to it, separated by commas, or `*`. */
const acceptFrom = 'mirror.kube-syncer.dev/accept-from';

type Place = ObjectOf<typeof Namespace>;

function accepts(namespace: Place | undefined, owner: Mirror): boolean {
  const allowed = namespace?.metadata.annotations?.[acceptFrom]?.split(',') ?? [];
  return allowed.some((entry) => ['*', owner.metadata.namespace].includes(entry.trim()));
}

const eachTarget = {
  each: ({ owner }: { owner: Mirror }) => owner.spec.targets,
  cluster: ({ item }: { item: Target }) => item.cluster,
  name: ({ item }: { item: Target }) => item.namespace,
};

export const namespaces = Mirror.reads(Namespace, { ...eachTarget, required: false });

/** Nothing needs this, so a missing or refusing namespace shows in the conditions while the others are served. */
export const consent = Mirror.reads(Namespace, {
  ...eachTarget,
  ready: (namespace, { owner }) => accepts(namespace, owner),
});

/** Pairs every source with every target that accepts it. `found` is the output of `namespaces`. */
export function fanOut<Source>(
  owner: Mirror,
  found: readonly (Place | undefined)[],
  sources: readonly Source[],
): { source: Source; target: Target }[] {
  return owner.spec.targets
    .filter((_, position) => accepts(found[position], owner))
    .flatMap((target) => sources.map((source) => ({ source, target })));
}
