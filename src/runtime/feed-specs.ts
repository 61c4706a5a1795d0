import type { FeedSpec } from '../cache/feed.js';
import { accessOf } from '../dsl/access.js';
import { internals } from '../dsl/controller.js';
import type { Operator } from '../dsl/operator.js';
import type { Connections } from '../engine/connections.js';
import { bucketCount, bucketLabel, bucketOf, operatorLabel } from '../engine/writes/marks.js';
import { groupKind, type KindRef } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import { isEmpty } from '../support/json.js';

/** One of `count` parts of the owners. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

export function isInShard(key: string, { index, count }: Shard): boolean {
  return count === 1 || bucketOf(key) % count === index;
}

/** Every feed that an operator's declarations call for. Those of children still lack their selector. */
export function feedSpecsOf(
  operator: Operator,
  connections: Connections,
  namespaces: readonly string[] | undefined,
): FeedSpec[] {
  return operator.controllers
    .flatMap((controller) => accessOf(internals(controller), connections.names))
    .flatMap(({ kind, cluster, cache, selector, optional = false }) => {
      const { name, client } = connections.get(cluster);
      return cache
        ? [
            {
              cluster: name,
              client,
              kind,
              holds: cache,
              selector: isEmpty(selector) ? undefined : selector,
              namespaces,
              optional,
            },
          ]
        : [];
    });
}

/** The feeds of a shard's children. No other object is ever sent to this replica, save where `isKeyedApart`. */
export function childFeedsOf(specs: readonly FeedSpec[], operator: Operator, shard: Shard): FeedSpec[] {
  return specs.map((spec) =>
    forChildren(spec, operator.name, isKeyedApart(operator, spec.kind) ? { index: 0, count: 1 } : shard),
  );
}

/** Feeds that need what those of the children need, a CRD and a permission, and hold nothing. */
export function probesOf(specs: readonly FeedSpec[]): FeedSpec[] {
  return specs.filter(({ optional }) => !optional).map((spec) => ({ ...spec, selector: { [operatorLabel]: '' } }));
}

/** A custom `key` can be in another shard than its object's name, by which the children are labelled. */
function isKeyedApart({ controllers }: Operator, kind: KindRef): boolean {
  return controllers
    .map(internals)
    .filter((controller) => controller.type === 'reconcile' && controller.key)
    .flatMap((controller) => accessOf(controller, []))
    .some((access) => access.cache === 'children' && groupKind(access.kind) === groupKind(kind));
}

function forChildren(spec: FeedSpec, operator: string, { index, count }: Shard): FeedSpec {
  const buckets = Array.from({ length: bucketCount }, (_, bucket) => String(bucket)).filter(
    (_, bucket) => bucket % count === index,
  );
  const matchExpressions = count === 1 ? [] : [{ key: bucketLabel, operator: 'In', values: buckets }];
  const matches = ({ metadata: { labels } }: StoredObject): boolean =>
    labels?.[operatorLabel] === operator && (count === 1 || buckets.includes(labels[bucketLabel] ?? ''));
  return { ...spec, selector: { matchLabels: { [operatorLabel]: operator }, matchExpressions }, matches };
}
