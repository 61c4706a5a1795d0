import { LRUCache } from 'lru-cache';
import type { EventInput } from '../dsl/operations.js';
import { describeObject, type KindInfo, type ObjectKey, type Resource } from '../kinds/kind.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import { mask } from '../patch/masking.js';
import type { Redactor } from '../patch/redactor.js';
import type { Clock } from '../support/clock.js';
import { isApiError, messageOf } from '../support/errors.js';
import type { JsonObject } from '../support/json.js';
import { loggerFrom, type Logger } from '../support/logger.js';
import type { Store, Stores } from './stores/store.js';
import { redactError, SyncError, type Whereabouts } from './sync-error.js';
import { identify } from './writes/marks.js';

/** What an engine remembers between passes. Forgetting any of it costs a harmless request, nothing more. */
export type Memory = LRUCache<string, string>;

export function createMemory(): Memory {
  // Bounded by size and not by count, which would allocate every slot up front.
  return new LRUCache({ maxSize: 200_000, sizeCalculation: () => 1 });
}

export interface ScopeOptions {
  readonly operator: string;
  readonly stores: Stores;
  /** Every name that `stores` knows. */
  readonly clusters: readonly string[];
  readonly memory: Memory;
  readonly secrets: Redactor;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly signal: AbortSignal;
  /** Goes on as if every step were ready, to show the whole graph. */
  readonly looksPastReadiness?: boolean | undefined;
  /** Absent in a plan or a rendering, which also run no external effect. */
  readonly record?: (object: KubeObject, event: EventInput) => void;
}

/** One object that a syncer works on, and how far it has come. */
export interface Target extends Whereabouts {
  readonly store: Store;
  readonly kind: Resource & Partial<KindInfo>;
  readonly key: ObjectKey;
  /** The write that is on its way or was refused. */
  attempt?: { readonly before: StoredObject | undefined; readonly sent: KubeObject; readonly paths: () => string[] };
}

export function targetOf(syncer: string, store: Store, kind: Target['kind'], { namespace, name }: ObjectKey): Target {
  const key = kind.namespaced ? { namespace, name } : { name };
  return { syncer, store, kind, key, phase: 'read', object: describeObject(kind, key) };
}

/** The same for every target that is one object. */
export function placedId({ store, kind, key }: Target): string {
  return `${store.cluster} ${identify(kind, key)}`;
}

/** A write that changed something. */
export interface Change {
  readonly target: Target;
  readonly operation: 'created' | 'updated' | 'deleted';
  readonly before?: StoredObject | undefined;
  readonly sent?: KubeObject | undefined;
  readonly after?: StoredObject | undefined;
  /** The fields of an update that the server changed. */
  readonly paths: readonly string[];
  /** The fields that `mutate` would change again at once. */
  readonly unstable: readonly string[];
}

const pastTense = { created: 'Created', updated: 'Updated', deleted: 'Deleted' };

/** What one pass, or one call of an embedded engine, works with. All that leaves it is cleared of Secret values. */
export class Scope {
  readonly secrets: Redactor;
  readonly changes: Change[] = [];
  readonly operator: string;
  readonly store: Stores;
  readonly clusters: readonly string[];
  readonly memory: Memory;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly isPreview: boolean;
  readonly looksPastReadiness: boolean;
  /** One from another engine, called by an external syncer, has not met this scope's secrets. */
  readonly #failures = new Set<unknown>();

  constructor(private readonly options: ScopeOptions) {
    this.secrets = options.secrets;
    this.operator = options.operator;
    this.store = options.stores;
    this.clusters = options.clusters;
    this.memory = options.memory;
    this.clock = options.clock;
    this.signal = options.signal;
    this.looksPastReadiness = options.looksPastReadiness === true;
    this.isPreview = options.record === undefined;
  }

  /** A logger for the author's code, and for anything that quotes it. */
  get log(): Logger {
    const clean = (fields: object): object => {
      if (!this.secrets.knowsSecrets) return fields;
      function plain(this: JsonObject, key: string, value: unknown): unknown {
        const original = this[key];
        if (original instanceof Uint8Array) return mask;
        return original instanceof Error || typeof original === 'bigint' ? messageOf(original) : value;
      }
      try {
        return this.secrets.json(JSON.parse(JSON.stringify(fields, plain)) as object);
      } catch {
        return { fields: 'left out, as they are not JSON' };
      }
    };
    return loggerFrom((level, fields, message) =>
      this.options.logger[level](clean(fields), this.secrets.text(message)),
    );
  }

  /** For a message that holds text from the author or the server. */
  event(object: KubeObject, event: EventInput): void {
    this.options.record?.(object, { ...event, message: this.secrets.text(event.message) });
  }

  /** For a message made of names. Masking it would tell whoever chose a name whether a Secret contains it. */
  warn(object: KubeObject | undefined, reason: string, message: string): void {
    this.options.logger.warn({}, message);
    if (object) this.options.record?.(object, { type: 'Warning', reason, message });
  }

  /** Logs a change and tells the owner. Its message holds names and paths, never values. */
  changed(change: Change, owner: KubeObject | undefined): void {
    const { target, operation, paths } = change;
    this.changes.push(change);
    if (this.isPreview) return;
    const message = `${pastTense[operation]} ${target.object}`;
    const where = target.store === this.store() ? '' : ` in cluster ${target.store.cluster}`;
    const fields = paths.length === 0 ? { syncer: target.syncer } : { syncer: target.syncer, paths };
    this.options.logger.info(fields, message + where);
    if (!owner) return;
    const reason = reasonFor(target.syncer, operation === 'deleted' ? 'Deleted' : 'Synced');
    this.options.record?.(owner, {
      reason,
      message: `${message}${where}${paths.length === 0 ? '' : `: ${listPaths(paths)}`}`,
    });
  }

  /** Turns anything thrown into the error that callers see. */
  failure(error: unknown, at: Whereabouts | Target): SyncError {
    if (this.#failures.has(error)) return error as SyncError;
    // A refusal of an immutable change often names no field.
    const refused = at.phase === 'patch' && isApiError(error, 422, 403) && 'attempt' in at && at.attempt;
    const isNamed = messageOf(error).includes('unknown field');
    const detail = refused && !isNamed ? ` (the patch changes ${listPaths(this.secrets.paths(refused.paths()))})` : '';
    const failure = new SyncError(at, redactError(error, this.secrets), detail);
    this.#failures.add(failure);
    return failure;
  }

  /** Tells the owner of a failure, whose message is clean already. */
  failed(owner: KubeObject, error: SyncError): void {
    this.options.record?.(owner, { type: 'Warning', reason: failureReason(error), message: error.message });
  }
}

/** `headless-svc` and `Synced` give `HeadlessSvcSynced`. */
export function reasonFor(key: string, suffix: string): string {
  return key.replace(/(?:^|[^A-Za-z0-9]+)(.?)/g, (_match, first: string) => first.toUpperCase()) + suffix;
}

export function failureReason({ phase, syncer }: SyncError): string {
  return phase === 'validate' ? 'FailedValidation' : reasonFor(syncer, 'SyncFailed');
}

function listPaths(paths: readonly string[]): string {
  const shown = 5;
  return paths.slice(0, shown).join(', ') + (paths.length > shown ? ` and ${paths.length - shown} more` : '');
}
