import { ConfigError, type Fault } from '../support/errors.js';
import { didYouMean } from '../support/suggest.js';

/** The cluster that the operator runs in. */
export const defaultCluster = 'default';

/** A named cluster. */
export interface ClusterSpec {
  /** Further names for it. */
  readonly aliases?: readonly string[];
  /** The cluster to use when this one is given no kubeconfig: `default` unless set. With `false`, it must have one. */
  readonly fallback?: string | false;
}

/** Named clusters. */
export type ClusterSpecs = Readonly<Record<string, ClusterSpec>>;

/** Every name that a declaration may use. */
export function clusterNames(specs: ClusterSpecs): string[] {
  const declared = Object.entries(specs).flatMap(([name, { aliases = [] }]) => [name, ...aliases]);
  return [...new Set([defaultCluster, ...declared])];
}

/** The cluster that a name stands for, after aliases and fallbacks, when those in `configured` have a kubeconfig. */
export function effectiveCluster(specs: ClusterSpecs, configured: readonly string[], name: string): string {
  const trail: string[] = [];
  for (let next = name; ;) {
    const [primary = next, spec] =
      Object.entries(specs).find(([key, { aliases }]) => key === next || aliases?.includes(next)) ?? [];
    if (primary === defaultCluster) return primary;
    if (!spec) throw new ConfigError(`there is no cluster "${next}"${didYouMean(next, clusterNames(specs))}`);
    const given = [primary, ...(spec.aliases ?? [])].find((candidate) => configured.includes(candidate));
    if (given !== undefined) return given;
    if (trail.includes(primary)) throw new ConfigError(`fallbacks form a cycle: ${[...trail, primary].join(' → ')}`);
    if (spec.fallback === false)
      throw new ConfigError(`cluster "${primary}" has no fallback, so it needs a kubeconfig`);
    trail.push(primary);
    next = spec.fallback ?? defaultCluster;
  }
}

export function clusterFaults(specs: ClusterSpecs): Fault[] {
  const names = clusterNames(specs);
  const taken = new Set([defaultCluster, ...Object.keys(specs)]);
  return Object.entries(specs).flatMap(([name, { aliases = [], fallback }]) => {
    const faults: Fault[] = [];
    for (const alias of aliases) {
      if (taken.has(alias))
        faults.push({ path: ['clusters', name, 'aliases'], message: `"${alias}" already names a cluster` });
      taken.add(alias);
    }
    if (fallback && !names.includes(fallback)) {
      faults.push({
        path: ['clusters', name, 'fallback'],
        message: `there is no cluster "${fallback}"${didYouMean(fallback, names)}`,
      });
    }
    return faults;
  });
}
