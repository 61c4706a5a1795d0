import type { Decision } from '../removal/candidate.js';
import { identify, annotationOf } from '../writes/ownership-annotation.js';
import { syncedIn, type Outcomes } from './outcome.js';
import type { Pass } from './pass.js';

/**
 * Warns when a value is generated for an owner that is not new. Whatever still knows the old value, such as a restored
 * database, will refuse the new one, and nothing else would say why.
 */
export function warnOfRegenerated(
  { scope, owner, inventory }: Pass,
  outcomes: Outcomes,
  decisions: readonly Decision[],
): void {
  const written = syncedIn(outcomes).filter(({ generatedKeys }) => generatedKeys);
  if (written.length === 0) return;
  const { changes } = scope;
  // A restore often drops the owner's status. It shows in children that were made for an earlier owner of this name.
  const annotations = [
    ...changes.map(({ before }) => before && annotationOf(before)),
    ...decisions.map(({ candidate }) => (candidate.type === 'child' ? candidate.annotation : undefined)),
  ];
  const isRestored = annotations.some(
    (annotation) => annotation?.owner === identify(owner, owner.metadata) && annotation.ownerUid !== owner.metadata.uid,
  );
  for (const synced of written) {
    const keys = isRestored || inventory.find(synced) ? scope.secrets.paths(synced.generatedKeys?.() ?? []) : [];
    const message = `${synced.target.object} had no value for ${keys.join(', ')}, so a new one was generated. If the owner had one before, restore it from a backup`;
    if (keys.length > 0) scope.warn(owner, 'ValueRegenerated', message);
  }
}
