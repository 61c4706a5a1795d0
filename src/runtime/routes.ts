import type { Feed } from '../cache/feed.js';
import type { InformerEvent } from '../cache/informer.js';
import { accessOf, type Access } from '../dsl/access.js';
import type { AnyController } from '../dsl/controller.js';
import type { EventFilters } from '../dsl/reconciler.js';
import { markOf, ownerKeyOf } from '../engine/writes/marks.js';
import type { Live, StoredObject } from '../kinds/wire.js';
import type { Desk } from './handler.js';

/** The object after an event and before it. */
export function statesOf({ object, previous }: InformerEvent): Live<StoredObject>[] {
  return (previous ? [object, previous] : [object]) as Live<StoredObject>[];
}

/** An update passes if the old or the new object does, so that leaving the filter is seen too. */
export function passes({ filter, changed }: EventFilters<StoredObject>, event: InformerEvent): boolean {
  const [current, previous] = statesOf(event);
  if (filter && !statesOf(event).some((object) => filter(object))) return false;
  return event.type !== 'updated' || !changed || !previous || !current || changed(previous, current);
}

/** The feeds through which a controller sees what it owns, or what it reads. */
export function feedsOf(desk: Desk, controller: AnyController, cache: Access['cache']): Feed[] {
  const feeds = accessOf(controller, desk.connections.names)
    .filter((access) => access.cache === cache)
    .flatMap(({ cluster, kind }) => desk.feeds.of(desk.connections.get(cluster).name, kind))
    .filter(({ spec }) => spec.holds === 'children' || (cache !== 'children' && spec.selector === undefined));
  return [...new Set(feeds)];
}

/** Reports the owner of each child that changes. Its mark may have just been removed, so both states count. */
export function routeChildren(
  desk: Desk,
  controller: AnyController,
  notify: (ownerKey: string, event: InformerEvent) => void,
): (() => void)[] {
  const markedController = controller.type === 'syncers' ? controller.name : undefined;
  return feedsOf(desk, controller, 'children').map((feed) =>
    feed.subscribe((event) => {
      // Every owner gets a first pass anyway.
      if (event.initial) return;
      const marks = statesOf(event).map((state) => markOf(state));
      const keys = marks.map((mark) =>
        mark && mark.controller === markedController ? ownerKeyOf(mark, controller.kind) : undefined,
      );
      for (const key of new Set(keys)) if (key !== undefined) notify(key, event);
    }),
  );
}
