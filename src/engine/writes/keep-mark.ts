import type { Declaration } from '../../dsl/syncer.js';
import type { KubeObject } from '../../kinds/wire.js';

/**
 * Whether a bundle's object has Helm's mark for what must not be deleted. A chart's author puts it into the chart, and
 * an admin puts it on the object in the cluster. A syncer that is gone has no declaration, and may have been a bundle.
 */
export function hasKeepMark(declaration: Declaration | undefined, { metadata }: KubeObject): boolean {
  const mayBeBundle = !declaration || declaration.verb === 'applies';
  return mayBeBundle && metadata.annotations?.['helm.sh/resource-policy'] === 'keep';
}
