import { LRUCache } from 'lru-cache';
import type { EventInput } from '../dsl/operations.js';
import { describeObject, type KindInfo, type ObjectKey, type Resource } from '../kinds/kind.js';
import type { KubeObject, StoredObject } from '../kinds/wire.js';
import { Redactor } from '../patch/redactor.js';
import type { Clock } from '../support/clock.js';
import { isApiError, messageOf } from '../support/errors.js';
import { loggerFrom, type Logger } from '../support/logger.js';
import type { Store, Stores } from './stores/store.js';
import { redactError, SyncError, type Whereabouts } from './sync-error.js';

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
  readonly clock: Clock;
  readonly logger: Logger;
  readonly signal: AbortSignal;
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
  readonly secrets = new Redactor();
  readonly changes: Change[] = [];
  readonly operator: string;
  readonly store: Stores;
  readonly clusters: readonly string[];
  readonly memory: Memory;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly isPreview: boolean;

  constructor(private readonly options: ScopeOptions) {
    this.operator = options.operator;
    this.store = options.stores;
    this.clusters = options.clusters;
    this.memory = options.memory;
    this.clock = options.clock;
    this.signal = options.signal;
    this.isPreview = options.record === undefined;
  }

  /** A logger for the author's code, and for anything that quotes it. */
  get log(): Logger {
    const clean = (fields: object): object => {
      if (!this.secrets.knowsSecrets) return fields;
      const text = (_key: string, value: unknown): unknown => {
        if (value instanceof Error || typeof value === 'bigint') return this.secrets.text(messageOf(value));
        return typeof value === 'string' ? this.secrets.text(value) : value;
      };
      try {
        return JSON.parse(JSON.stringify(fields, text)) as object;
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
    if (error instanceof SyncError) return error;
    // A refusal of an immutable change often names no field.
    const refused = at.phase === 'patch' && isApiError(error, 422, 403) && 'attempt' in at && at.attempt;
    const detail = refused ? ` (the patch changes ${listPaths(refused.paths())})` : '';
    return new SyncError(at, redactError(error, this.secrets), detail);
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
