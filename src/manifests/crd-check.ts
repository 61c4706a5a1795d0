import type { Client } from '../client/client.js';
import { formatKey, type ObjectKey } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import { schemaChanges, type Effect, type SchemaChange } from '../schema/schema-changes.js';
import { ConfigError, messageOf } from '../support/errors.js';
import { formatPath } from '../support/json.js';
import type { Crd } from '../webhooks/crd-versions.js';

/** A difference between an installed CRD and its replacement, with the stored objects that it affects. */
export interface CrdChange {
  readonly version: string;
  /** Such as `spec.users[*].name`. It is empty if the change concerns the whole version. */
  readonly field: string;
  readonly change: string;
  /** `unserved` objects can no longer be read or written in this version, and `migrated` ones are stored in another. */
  readonly effect: Effect | 'unserved' | 'migrated';
  /** Names and paths only: no value of a stored object is ever reported. */
  readonly objects: readonly (ObjectKey & { readonly paths: readonly string[] })[];
  /** Why the objects could not be listed, in which case any of them may be affected. */
  readonly unlisted?: string | undefined;
}

type Difference = Omit<SchemaChange, 'effect'> & Pick<CrdChange, 'version' | 'effect'>;

const mostNamed = 5;

/** What replacing an installed CRD would do to the objects in the cluster. It writes nothing. */
export function crdChanges(client: Client, live: Crd, wanted: Crd): Promise<CrdChange[]> {
  return withObjects(client, live, differences(live, wanted));
}

/** Throws if replacing an installed CRD would erase a field of a stored object, or if that cannot be ruled out. */
export async function refuseDataLoss(client: Client, live: Crd, wanted: Crd): Promise<void> {
  const erasing = differences(live, wanted).filter(({ effect }) => effect === 'erased');
  const refusal = dataLossRefusal(live.metadata.name, await withObjects(client, live, erasing));
  if (refusal) throw new ConfigError(refusal);
}

/** Why a CRD with these changes is not installed unless that is forced. */
export function dataLossRefusal(name: string, changes: readonly CrdChange[]): string | undefined {
  const losses = changes.flatMap(({ effect, field, change, objects, unlisted }) => {
    if (effect !== 'erased') return [];
    if (unlisted) return [`${field} ${change}, and the objects could not be checked (${unlisted})`];
    const more = objects.length > mostNamed ? ` and ${objects.length - mostNamed} more` : '';
    const named = objects.slice(0, mostNamed).map(formatKey).join(', ');
    return objects.length > 0 ? [`${field} ${change}, and is set in ${named}${more}`] : [];
  });
  if (losses.length === 0) return undefined;
  return (
    `the new CRD ${name} would erase stored data: ${losses.join('; ')}. ` +
    'Keep such a field in the schema until no object sets it, or accept the loss with --force-crds'
  );
}

function differences(live: Crd, wanted: Crd): Difference[] {
  const isConverted = wanted.spec.conversion?.strategy === 'Webhook';
  return live.spec.versions.flatMap(({ name: version, served, storage, schema }) => {
    if (!served) return [];
    const same = wanted.spec.versions.find(({ name }) => name === version);
    // Without a conversion, the server reads what is stored as if it had been written for the new storage version.
    const heir = storage && !isConverted ? wanted.spec.versions.find((one) => one.storage) : same;
    const [before, after] = [schema?.openAPIV3Schema, heir?.schema?.openAPIV3Schema];
    const whole = { field: '', pathsIn: () => [[]] };
    const dropped = { ...whole, change: 'is no longer served', effect: 'unserved' } as const;
    const replaced = { ...whole, change: 'is no longer the stored version', effect: 'migrated' } as const;
    const changes = [
      ...(same?.served ? [] : [dropped]),
      ...(storage && isConverted && same?.storage === false ? [replaced] : []),
      ...(before && after ? schemaChanges(before, after) : []),
    ];
    return changes.map((change) => ({ version, ...change }));
  });
}

/** Lists the objects once for each version that has a difference. */
async function withObjects(client: Client, { spec }: Crd, all: readonly Difference[]): Promise<CrdChange[]> {
  const changes: CrdChange[] = [];
  for (const version of new Set(all.map((difference) => difference.version))) {
    const { kind, plural } = spec.names;
    const resource = { apiVersion: `${spec.group}/${version}`, kind, plural, namespaced: spec.scope === 'Namespaced' };
    const { items, unlisted }: { items: StoredObject[]; unlisted?: string } = await client
      .list(resource, {})
      .catch((error: unknown) => ({ items: [], unlisted: messageOf(error) }));
    for (const { pathsIn, ...difference } of all.filter((one) => one.version === version)) {
      const objects = items.flatMap((object) => {
        const { namespace, name } = object.metadata;
        const paths = [...new Set(pathsIn(object).map(formatPath))];
        return paths.length > 0 ? [{ namespace, name, paths: paths.filter(Boolean) }] : [];
      });
      changes.push({ ...difference, objects, unlisted });
    }
  }
  return changes;
}
