import { createReadStream } from 'node:fs';

/** A request as the API server recorded it. */
export interface AuditedRequest {
  /** `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`. */
  readonly verb: string;
  /** The plural name. Absent for discovery and other requests that concern no resource. */
  readonly resource?: string | undefined;
  readonly subresource?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  /** The HTTP status of the answer. */
  readonly code: number;
  /** Whether the query asked for a dry run. */
  readonly dryRun: boolean;
  readonly uri: string;
  /** When the request arrived, in milliseconds since the epoch. */
  readonly received: number;
  /** When the answer ended. Absent for a watch that is still open. */
  readonly completed?: number | undefined;
}

interface AuditEvent {
  readonly auditID: string;
  readonly stage: string;
  readonly verb: string;
  readonly requestURI: string;
  readonly user: { readonly username?: string };
  readonly objectRef?: Pick<AuditedRequest, 'resource' | 'subresource' | 'namespace' | 'name'>;
  readonly responseStatus?: { readonly code?: number };
  readonly requestReceivedTimestamp: string;
  readonly stageTimestamp: string;
}

const newline = 0x0a;

/** Follows an API server's audit log, reading each line once. */
export class AuditLog {
  // By user, then by audit ID: a watch is logged when it starts and again when it ends.
  readonly #requests = new Map<string | undefined, Map<string, AuditedRequest>>();
  #offset = 0;
  #reading: Promise<unknown> = Promise.resolve();

  constructor(private readonly file: string) {}

  /** A user's requests by audit ID, up to the end of the log. */
  async requestsOf(username: string): Promise<ReadonlyMap<string, AuditedRequest>> {
    const read = this.#reading.then(() => this.#readNewLines());
    this.#reading = read.catch(() => undefined);
    await read;
    return this.#requests.get(username) ?? new Map();
  }

  async #readNewLines(): Promise<void> {
    let pending = Buffer.alloc(0);
    for await (const chunk of createReadStream(this.file, { start: this.#offset })) {
      pending = Buffer.concat([pending, chunk as Buffer]);
      const end = pending.lastIndexOf(newline) + 1;
      for (const line of pending.toString('utf8', 0, end).split('\n').slice(0, -1)) {
        // A server killed in mid-line leaves a fragment, and its successor appends to that.
        this.#record(JSON.parse(line.slice(line.lastIndexOf('{"kind":"Event"'))) as AuditEvent);
      }
      this.#offset += end;
      pending = pending.subarray(end);
    }
  }

  #record(event: AuditEvent): void {
    const requests = this.#requests.get(event.user.username) ?? new Map<string, AuditedRequest>();
    this.#requests.set(event.user.username, requests);
    const { resource, subresource, namespace, name } = event.objectRef ?? {};
    requests.set(event.auditID, {
      verb: event.verb,
      resource,
      subresource,
      namespace,
      name,
      code: event.responseStatus?.code ?? 0,
      dryRun: /[?&]dryRun=/.test(event.requestURI),
      uri: event.requestURI,
      received: Date.parse(event.requestReceivedTimestamp),
      completed: event.stage === 'ResponseStarted' ? undefined : Date.parse(event.stageTimestamp),
    });
  }
}
