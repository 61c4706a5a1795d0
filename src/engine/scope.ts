import { LRUCache } from 'lru-cache';
import type { EventInput } from '../dsl/operations.js';
import type { KubeObject } from '../kinds/wire.js';
import type { Redactor } from '../patch/redactor.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import type { Logger } from '../support/logger.js';
import type { Effects } from './effects.js';
import { asFailure, causeOf, refusedWrite, type Failure } from './failure.js';
import { Journal, type PendingEvent } from './journal.js';
import { maskedLogger, redactError } from './masking.js';
import { noRestraint, type Amendment, type Restraint } from './restraint.js';
import type { Stores } from './stores/store.js';
import { SyncError, type ErrorContext } from './sync-error.js';
import type { Change } from './target.js';

/** What an engine remembers between passes. Forgetting any of it costs a harmless request, and nothing more. */
// Not lru-cache's own type, which users' compilers would then load, and which fails their check of libraries.
export interface Memory extends Pick<Map<string, string>, 'get' | 'has' | 'delete' | 'clear'> {
  set(key: string, value: string, options?: { ttl: number }): void;
}

/** How long to remember an answer that may change with no watch to tell, such as a denial. */
export const askAgainAfterMs = 3_600_000;

export function createMemory(): Memory {
  // Bounded by size and not by count, which would allocate every slot up front.
  return new LRUCache<string, string>({ maxSize: 200_000, sizeCalculation: () => 1 });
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
  readonly effects: Effects;
  readonly restraint?: Restraint;
  readonly amend?: Amendment | undefined;
}

const pastTense = { created: 'Created', updated: 'Updated', deleted: 'Deleted' };

/** What one pass, or one call of an embedded engine, works with. All that leaves it is cleared of Secret values. */
export class Scope {
  readonly operator: string;
  readonly store: Stores;
  readonly clusters: readonly string[];
  readonly memory: Memory;
  readonly secrets: Redactor;
  readonly clock: Clock;
  readonly signal: AbortSignal;
  readonly effects: Effects;
  readonly restraint: Restraint;
  readonly amend: Amendment;

  constructor(
    private readonly options: ScopeOptions,
    readonly journal = new Journal(),
    private readonly emit = ({ object, ...event }: PendingEvent): void => options.effects.record(object, event),
    /** The errors that this scope has given, each with what it was made from and the message that it had then. */
    private readonly masked = new Map<unknown, { failure: Failure; message: string }>(),
  ) {
    this.operator = options.operator;
    this.store = options.stores;
    this.clusters = options.clusters;
    this.memory = options.memory;
    this.secrets = options.secrets;
    this.clock = options.clock;
    this.signal = options.signal;
    this.effects = options.effects;
    this.restraint = options.restraint ?? noRestraint;
    this.amend = options.amend ?? ((judgement) => judgement);
  }

  /** A scope for a part of the work. Its events stay in its section of the journal until the pass records them. */
  section(): Scope {
    const journal = this.journal.section();
    return new Scope(this.options, journal, (event) => journal.addEvent(event), this.masked);
  }

  /** The same scope for a pass that has to leave some of its work for later, and may say so in the conditions. */
  under(restraint: Restraint, amend?: Amendment): Scope {
    return new Scope({ ...this.options, restraint, amend }, this.journal, this.emit, this.masked);
  }

  /** The same scope for work that has to be done even after the pass was stopped. */
  withoutDeadline(): Scope {
    return this.signal.aborted
      ? new Scope({ ...this.options, signal: new AbortController().signal }, this.journal, this.emit, this.masked)
      : this;
  }

  get changes(): Change[] {
    return this.journal.changes;
  }

  /** A logger for the author's code, and for anything that quotes it. */
  get log(): Logger {
    return maskedLogger(this.options.logger, this.secrets);
  }

  /** Records an event whose message holds text from the author or the server. */
  event(object: KubeObject, event: EventInput): void {
    const [{ secrets }, { message }] = [this, event];
    this.emit({
      ...event,
      object,
      // A pass reads this at its end, when it may have seen more Secrets.
      get message() {
        return secrets.text(message);
      },
    });
  }

  /** Warns with a message made of names. Masking it would tell whoever chose a name whether a Secret contains it. */
  warn(object: KubeObject | undefined, reason: string, message: string): void {
    this.options.logger.warn({}, message);
    if (object) this.emit({ object, type: 'Warning', reason, message });
  }

  /** Notes and logs a change, and tells the owner. The message holds names and paths, never values. */
  changed(change: Change, owner: KubeObject | undefined): void {
    const { target, operation, paths } = change;
    const { syncer, store } = target;
    this.journal.addChange(change);
    const message = `${pastTense[operation]} ${target.object}${store === this.store() ? '' : ` in cluster ${store.cluster}`}`;
    this.options.logger.info(paths.length === 0 ? { syncer } : { syncer, paths }, message);
    if (!owner) return;
    const reason = reasonFor(syncer, operation === 'deleted' ? 'Deleted' : 'Synced');
    this.emit({ object: owner, reason, message: paths.length === 0 ? message : `${message}: ${listPaths(paths)}` });
  }

  /** Turns anything thrown into the masked error that callers see. `fallback` is for an error with no context. */
  failure(thrown: unknown, fallback: ErrorContext): SyncError {
    const earlier = this.masked.get(causeOf(thrown));
    if (!earlier) return this.#mask(asFailure(thrown, fallback));
    // The pass may have seen more Secrets since, and the author's code may have added to the message.
    const [error, message] = [this.#mask(earlier.failure), messageOf(causeOf(thrown))];
    if (message !== earlier.message) error.message = this.secrets.text(message);
    return error;
  }

  /** Tells the owner of an error that `failure` has given. */
  failed(owner: KubeObject, error: SyncError): void {
    const maskedAgain = (): SyncError => this.failure(error, error);
    this.emit({
      object: owner,
      type: 'Warning',
      reason: failureReason(error),
      get message() {
        return maskedAgain().message;
      },
    });
  }

  #mask(failure: Failure): SyncError {
    const { context, cause, details } = failure;
    // The server's refusal of an immutable change often names no field.
    const patch = refusedWrite(failure, 403, 422);
    const isVague = patch?.before && !messageOf(cause).includes('unknown field');
    const fields = isVague ? ` (the patch changes ${listPaths(this.secrets.paths(patch.paths()))})` : '';
    const wasStopped = this.signal.aborted && (cause === this.signal.reason || isAbortError(cause));
    const error = new SyncError(
      { ...context, wasStopped, mayPass: details.mayPass },
      redactError(wasStopped ? this.signal.reason : cause, this.secrets),
      details.advice === undefined ? fields : `${fields}; ${details.advice}`,
    );
    this.masked.set(error, { failure, message: error.message });
    return error;
  }
}

/** `headless-svc` and `Synced` give `HeadlessSvcSynced`. */
export function reasonFor(key: string, suffix: string): string {
  return key.replace(/(?:^|[^A-Za-z0-9]+)(.?)/g, (_match, first: string) => first.toUpperCase()) + suffix;
}

export function failureReason({ phase, syncer }: SyncError): string {
  return phase === 'validate' ? 'FailedValidation' : reasonFor(syncer, 'SyncFailed');
}

function isAbortError(error: unknown): boolean {
  return error instanceof Error && error.name === 'AbortError';
}

function listPaths(paths: readonly string[]): string {
  const shown = 5;
  return paths.slice(0, shown).join(', ') + (paths.length > shown ? ` and ${paths.length - shown} more` : '');
}
