import { basename } from 'node:path';
import type { Redactor } from '../patch/redactor.js';
import { ApiError, isRetryable, KubeSyncerError, messageOf, ValidationError } from '../support/errors.js';
import type { ApiCause, Fault } from '../support/errors.js';
import { placesIn } from '../support/stack.js';

/** What the engine was doing when it failed. `evaluate` is a syncer's `when`, `each`, `name` or `ready`. */
export type Phase =
  'validate' | 'evaluate' | 'read' | 'mutate' | 'create' | 'patch' | 'delete' | 'external' | 'status' | 'finalize';

/** Where the engine is, kept up to date so that any error can say so. */
export interface Whereabouts {
  readonly syncer: string;
  phase: Phase;
  /** Such as `StatefulSet shop/db`. */
  object: string;
}

/** A syncer or hook failed. Nothing in it, its `cause` included, holds a Secret's value. */
export class SyncError extends KubeSyncerError {
  /** The syncer's key, or the hook's name. */
  readonly syncer: string;
  /** Such as `StatefulSet shop/db`. */
  readonly object: string;
  readonly phase: Phase;
  /** The HTTP status, if the server refused. */
  readonly code: number | undefined;
  /** The server's reason, if it refused. */
  readonly reason: string | undefined;
  readonly causes: readonly ApiCause[];
  /** What is wrong with an invalid owner. */
  readonly faults: readonly Fault[];

  constructor({ syncer, object, phase }: Readonly<Whereabouts>, cause: unknown, detail = '') {
    const message = messageOf(cause) + detail + placeOfSlip(cause);
    // The client's and the validator's own messages name the object already.
    const named = cause instanceof KubeSyncerError && message.includes(object);
    super(
      `${syncer}: ${named ? '' : `${phase === 'evaluate' ? 'failed' : `${phase} failed`} for ${object}: `}${message}`,
      {
        retryable: isRetryable(cause),
        cause,
      },
    );
    this.syncer = syncer;
    this.object = object;
    this.phase = phase;
    const refusal = cause instanceof ApiError ? cause : undefined;
    this.code = refusal?.code;
    this.reason = refusal?.reason;
    this.causes = refusal?.causes ?? [];
    this.faults = cause instanceof ValidationError ? cause.faults : [];
  }
}

/** "Cannot read properties of undefined" is of no use without a line. */
function placeOfSlip(cause: unknown): string {
  if (!(cause instanceof Error) || !/^(Type|Reference)Error$/.test(cause.name)) return '';
  const [place] = placesIn(cause);
  return place === undefined ? '' : ` (at ${basename(place)})`;
}

/** An error that is safe to pass on. Any field of the original could hold a value, so only known ones are copied. */
export function redactError(error: unknown, secrets: Redactor): unknown {
  if (!secrets.knowsSecrets) return error;
  if (error instanceof SyncError) return new SyncError(error, redactError(error.cause, secrets));
  if (error instanceof ValidationError) {
    return new ValidationError(
      error.subject,
      error.faults.map(({ path, message }) => ({ path, message: secrets.text(message) })),
    );
  }
  const message = secrets.text(messageOf(error));
  if (error instanceof ApiError) {
    const causes = error.causes.map((cause) => ({
      ...cause,
      field: cause.field && secrets.text(cause.field),
      message: cause.message && secrets.text(cause.message),
    }));
    return new ApiError(message, { code: error.code, reason: error.reason, causes });
  }
  const copy = new KubeSyncerError(message, { retryable: isRetryable(error) });
  if (error instanceof Error) {
    const frames = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length) ?? '';
    Object.assign(copy, { name: error.name, stack: `${error.name}: ${message}${secrets.text(frames)}` });
  }
  return copy;
}
