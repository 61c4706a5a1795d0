import type { KindRef, ObjectKey } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import type { Schema } from '../../schema/schema.js';
import { isObject, valueAt } from '../../support/json.js';
import { identify } from '../writes/marks.js';

/** An object that a syncer wrote. The owner's status lists them as a hint: a tenant can edit it, so it proves nothing. */
export interface InventoryEntry extends KindRef, ObjectKey {
  readonly syncer: string;
  /** As the syncer named it. Absent for the owner's own. */
  readonly cluster?: string | undefined;
  /** The fingerprint of the diff that the server has already answered. */
  readonly settled?: string | undefined;
  /** Someone else's object, listed only for its fingerprint. */
  readonly patched?: true | undefined;
}

const requiredFields = ['syncer', 'apiVersion', 'kind', 'name'];
const textFields = [...requiredFields, 'namespace', 'cluster', 'settled'];

export const inventorySchema: Schema = {
  type: 'object',
  description: 'The objects that each controller has written for this resource.',
  additionalProperties: {
    type: 'array',
    items: {
      type: 'object',
      required: requiredFields,
      properties: {
        ...Object.fromEntries(textFields.map((field) => [field, { type: 'string' }])),
        patched: { type: 'boolean' },
      },
    },
  },
};

// Keeps the owner far below etcd's size limit. Children beyond it are still found by their labels.
const mostEntries = 1000;

export function entryId(entry: Omit<InventoryEntry, 'syncer'> & { syncer?: string }): string {
  return `${identify(entry, entry)} ${entry.cluster ?? ''} ${entry.patched ? entry.syncer : ''}`;
}

export function readInventory(owner: KubeObject, controllerId: string): Map<string, InventoryEntry> {
  const stored = valueAt(owner, ['status', 'inventory', controllerId]);
  const entries = Array.isArray(stored) ? stored.slice(0, mostEntries).filter(isEntry) : [];
  return new Map(entries.map((entry) => [entryId(entry), entry]));
}

/** Sorted, so that the order in which steps ran never causes a write. */
export function formatInventory(entries: ReadonlyMap<string, InventoryEntry>): InventoryEntry[] {
  return [...entries]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .slice(0, mostEntries)
    .map(([, entry]) => entry);
}

function isEntry(entry: unknown): entry is InventoryEntry {
  return (
    isObject(entry) &&
    textFields.every(
      (field) => typeof entry[field] === 'string' || (entry[field] === undefined && !requiredFields.includes(field)),
    )
  );
}
