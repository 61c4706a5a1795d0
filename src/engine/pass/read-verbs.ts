import { formatKey, groupKind } from '../../kinds/kind.js';
import { matchesSelector } from '../../kinds/selector.js';
import type { StoredObject } from '../../kinds/wire.js';
import { callSync } from '../../patch/draft.js';
import { KubeSyncerError } from '../../support/errors.js';
import { isObject } from '../../support/json.js';
import { read } from '../writes/converge.js';
import { aimAtNamed, nameOf, placeOf, type Place, type VerbRunner } from './evaluate.js';
import type { Pass } from './pass.js';

export const reads: VerbRunner = async (pass, step, context) => {
  const name = nameOf(step, context);
  if (name === undefined) return {};
  const place = placeOf(pass, step, context);
  const target = aimAtNamed(pass, step, place, name);
  const object = await read(pass.scope, target, 'cache');
  noteReading(pass, place, ({ metadata }) => metadata.name === name);
  if (object) return { output: object, subject: target.object };
  return step.declaration.required === false ? {} : { waiting: `${target.object} does not exist` };
};

export const lists: VerbRunner = async (pass, step, context) => {
  const place = placeOf(pass, step, context);
  const { kind, store, namespace } = place;
  const { selector: selectorOf = () => ({}) } = step.declaration;
  const selector = callSync('selector', () => selectorOf(context));
  if (!isObject(selector)) throw new KubeSyncerError('selector must return labels or a label selector');

  const subject = namespace ? `${kind.plural} in ${namespace}` : kind.plural;
  pass.at = { syncer: step.key, phase: 'read', object: subject };
  const objects = await store.list(kind, { namespace, selector }, 'cache');
  for (const object of objects) pass.scope.secrets.learn(object);
  noteReading(pass, place, ({ metadata }) => matchesSelector(selector, metadata.labels));
  return { output: sortedByKey(objects), subject: `the list of ${subject}` };
};

export function sortedByKey(objects: readonly StoredObject[]): StoredObject[] {
  return objects.toSorted((a, b) => (formatKey(a.metadata) < formatKey(b.metadata) ? -1 : 1));
}

/** Our own writes wake no one, so a pass has to notice by itself when it changes what it read earlier. */
function noteReading(pass: Pass, { kind, store, namespace }: Place, matches: (object: StoredObject) => boolean): void {
  pass.readings.push({
    after: pass.scope.changes.length,
    isOutdatedBy: ({ target, before, after }) =>
      target.store === store &&
      groupKind(target.kind) === groupKind(kind) &&
      (namespace === undefined || target.key.namespace === namespace) &&
      [before, after].some((object) => object && matches(object)),
  });
}
