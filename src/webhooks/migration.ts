import mapValues from 'lodash/mapValues.js';
import pLimit from 'p-limit';
import type { Client } from '../client/client.js';
import { lossPrefix } from '../conversion/losses.js';
import { conversionsOf } from '../dsl/conversion.js';
import type { Operator } from '../dsl/operator.js';
import { CustomResourceDefinition } from '../kinds/builtin.js';
import { formatKey, groupOf, type KindInfo, type ObjectKey } from '../kinds/kind.js';
import type { StoredObject } from '../kinds/wire.js';
import { sleep, type Clock } from '../support/clock.js';
import { isApiError, KubeSyncerError, messageOf } from '../support/errors.js';
import type { Logger } from '../support/logger.js';
import { isConverted } from './endpoint.js';

export interface MigrationSettings {
  readonly operator: Operator;
  readonly client: Client;
  readonly namespaces: readonly string[] | undefined;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly signal: AbortSignal;
}

type Crd = StoredObject & CustomResourceDefinition;

// An API server that has not yet read a new CRD still writes the old version.
const settleMs = 5000;
const tidyIntervalMs = 600_000;
const writesAtOnce = 4;
const annotationsManager = 'kube-syncer-conversion';

/**
 * Removes the traces of a kind's other versions, so that a later release can drop them. It is safe on several replicas
 * at once, because the server does not write an object that a patch leaves as it is stored.
 */
export class StorageMigration {
  readonly #crd: ObjectKey;
  readonly #version: string;
  #tidiedAtMs: number;

  constructor(
    private readonly kind: KindInfo,
    private readonly settings: MigrationSettings,
  ) {
    this.#crd = { name: `${kind.plural}.${groupOf(kind)}` };
    this.#version = kind.apiVersion.slice(groupOf(kind).length + 1);
    this.#tidiedAtMs = settings.clock.now();
  }

  /** Does whatever is due. It is called every few seconds. */
  async advance(): Promise<void> {
    const crd = await this.#readCrd();
    const stored = crd?.spec.versions.find(({ storage }) => storage);
    if (!crd || !isConverted(crd) || stored?.name !== this.#version) return;
    if (crd.status?.storedVersions?.some((version) => version !== this.#version)) return this.#migrate(crd);
    if (this.settings.clock.now() - this.#tidiedAtMs < tidyIntervalMs) return;
    // Old clients go on naming their version in `managedFields` after the migration.
    const objects = await this.#list();
    await this.#rewrite(objects.filter((object) => this.#isInReach(object) && this.#tidying(object).length > 0));
    this.#tidiedAtMs = this.settings.clock.now();
  }

  /** Has every object stored anew, and then makes our version the only one in the CRD's `storedVersions`. */
  async #migrate(before: Crd): Promise<void> {
    const { client, clock, logger, signal } = this.settings;
    await sleep(clock, settleMs, signal);
    const objects = await this.#list();
    await this.#rewrite(objects);
    // If the CRD has changed meanwhile, it may have stored another version for a while. The next round starts over.
    const after = await this.#readCrd();
    if (!after || after.metadata.generation !== before.metadata.generation) return;
    const operations = [
      { op: 'replace', path: '/metadata/resourceVersion', value: after.metadata.resourceVersion },
      { op: 'replace', path: '/status/storedVersions', value: [this.#version] },
    ];
    await client.patch(CustomResourceDefinition, this.#crd, operations, { signal, subresource: 'status' });
    const fields = { crd: this.#crd.name, version: this.#version, objects: objects.length };
    logger.info(fields, 'Migrated every stored object');
  }

  /** Tries every object, and throws at the end if any has failed. */
  async #rewrite(objects: readonly StoredObject[]): Promise<void> {
    const { client, signal } = this.settings;
    const failures: string[] = [];
    await pLimit(writesAtOnce).map(objects, async (object) => {
      try {
        if (!this.#isInReach(object)) throw new KubeSyncerError("it is outside the operator's namespaces");
        // Even an empty patch makes the server store the object in the current version.
        await client.patch(this.kind, object.metadata, this.#tidying(object), { signal, strict: false });
      } catch (error) {
        const isGone = isApiError(error, 404) && error.reason !== 'KindNotServed';
        if (!isGone) failures.push(`${formatKey(object.metadata)}: ${messageOf(error)}`);
      }
    });
    if (failures.length === 0) return;
    const count = `${failures.length} of ${objects.length} ${this.#crd.name}`;
    throw new KubeSyncerError(`${count} could not be moved to ${this.#version}, such as ${failures[0]}`);
  }

  #tidying(object: StoredObject): object[] {
    return [...this.#relabelling(object), ...this.#claimOnAnnotations(object)];
  }

  /**
   * When an applier drops its last annotation, the server removes all that no field manager owns, and so the hidden
   * fields. This owns the map and none of its keys, which conflicts with no applier.
   */
  #claimOnAnnotations({ metadata: { annotations = {}, managedFields } }: StoredObject): object[] {
    const isDue = managedFields?.every(({ manager }) => manager !== annotationsManager);
    if (!isDue || !Object.keys(annotations).some((key) => key.startsWith(lossPrefix))) return [];
    const fields = { fieldsType: 'FieldsV1', fieldsV1: { 'f:metadata': { 'f:annotations': {} } } };
    const value = { manager: annotationsManager, operation: 'Update', apiVersion: this.kind.apiVersion, ...fields };
    return [{ op: 'add', path: '/metadata/managedFields/-', value }];
  }

  /**
   * Server-side apply fails on an object whose `managedFields` name a version that has been dropped. Moving an entry to
   * our version makes its manager lose hold of renamed fields. That matters to a manager that still applies the old
   * version, so its entry is moved only once that version is deprecated.
   */
  #relabelling({ metadata }: StoredObject): object[] {
    const deprecated = conversionsOf(this.settings.operator, this.kind).filter((conversion) => conversion.deprecated);
    return (metadata.managedFields ?? []).flatMap(({ apiVersion, manager, operation }, position) => {
      const isInUse = operation === 'Apply' && !deprecated.some(({ older }) => older.apiVersion === apiVersion);
      if (apiVersion === this.kind.apiVersion || isInUse) return [];
      const entry = `/metadata/managedFields/${position}`;
      return [
        ...(manager === undefined ? [] : [{ op: 'test', path: `${entry}/manager`, value: manager }]),
        { op: 'replace', path: `${entry}/apiVersion`, value: this.kind.apiVersion },
      ];
    });
  }

  #isInReach({ metadata: { namespace } }: StoredObject): boolean {
    return !namespace || (this.settings.namespaces?.includes(namespace) ?? true);
  }

  async #list(): Promise<StoredObject[]> {
    const { client, signal } = this.settings;
    // A cluster may hold many objects, so only what is needed of each is kept.
    const transform = ({ apiVersion, kind, metadata }: StoredObject): StoredObject => {
      const { namespace, name, uid, resourceVersion } = metadata;
      const managedFields = metadata.managedFields?.map(({ fieldsV1, ...entry }) => entry);
      const annotations = mapValues(metadata.annotations, () => '');
      return { apiVersion, kind, metadata: { namespace, name, uid, resourceVersion, annotations, managedFields } };
    };
    return (await client.list(this.kind, { metadataOnly: true }, { signal, transform })).items;
  }

  async #readCrd(): Promise<Crd | undefined> {
    const { client, signal } = this.settings;
    return (await client.get(CustomResourceDefinition, this.#crd, { signal })) as Crd | undefined;
  }
}
