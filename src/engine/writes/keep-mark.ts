import type { Declaration } from '../../dsl/syncer.js';
import type { KubeObject } from '../../kinds/wire.js';

/**
 * Whether a bundle's object has Helm's mark for what must not be deleted. A chart's author puts it into the chart, and
 * an admin puts it on the object in the cluster.
 */
export function hasKeepMark({ verb }: Declaration, { metadata }: KubeObject): boolean {
  return verb === 'applies' && metadata.annotations?.['helm.sh/resource-policy'] === 'keep';
}

/** Whether a syncer keeps this child of its own. */
export function keeps(declaration: Declaration, child: KubeObject): boolean {
  return declaration.deletion === 'keep' || hasKeepMark(declaration, child);
}
