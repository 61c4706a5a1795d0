import { randomBytes } from 'node:crypto';
import type { Json } from '../../helpers/admin.js';
import type { ProxiedRequest } from './proxy.js';
import type { ClusterName } from './rig.js';
import { sitePassword, type SiteVersion } from './site-operator.js';

export const foreignFinalizer = 'example.com/held';

export const generatedKeys = [
  ...['REPLICATION_USER', 'REPLICATION_PASSWORD', 'METRICS_EXPORTER_USER', 'METRICS_EXPORTER_PASSWORD'],
  ...['BACKUP_USER', 'BACKUP_PASSWORD'],
];

// A part of a value counts as a leak: masking may take out what two values share and leave the rest.
const fragmentLength = 16;
const longWords = new RegExp(`[A-Za-z0-9+/]{${fragmentLength},}`, 'g');

export const base64 = (text: string) => Buffer.from(text).toString('base64');

/** What the test has allowed and what the operator has done. The final state alone would hide a repaired mistake. */
export class Ledger {
  /** Objects that are not the operator's to touch, by id, as they were created. */
  readonly bystanders = new Map<string, Json>();
  /** The ids of children, and the uids of claims, that were unwanted at some time. */
  readonly released = new Set<string>();
  /** The ids of the owners that carry the foreign finalizer. */
  readonly held = new Set<string>();
  readonly deletions: { id: string; uid: string }[] = [];
  /** Every value that a generated key has had, in base64, by Secret and key. */
  readonly passwords = new Map<string, Set<string>>();
  /** The writes to the leader Leases that succeeded, timed before their sender could know. */
  readonly leaseWrites: { lease: string; holder: string; version: number; at: number }[] = [];
  /** When etcd was restored. Resource versions start again from an earlier value then. */
  restoredAt = Infinity;
  /** The version of the site operator that was last deployed. */
  siteVersion: SiteVersion = '1';
  /** Every log line, event and status that the operator has put out. */
  readonly published = new Set<string>();
  readonly crashes: string[] = [];
  readonly #fragments = new Set<string>();
  /** The long words of what is published, each with a text that has it. They are far fewer than the texts. */
  readonly #publishedWords = new Map<string, string>();

  publish(text: string) {
    this.published.add(text);
    for (const word of text.match(longWords) ?? []) this.#publishedWords.set(word, text);
  }

  /** A value for a Secret, which must show up nowhere else. */
  newMarker() {
    const marker = randomBytes(18).toString('hex');
    this.#noteSecret(marker);
    return marker;
  }

  notePasswords({ metadata, data = {} }: Json) {
    for (const key of [...generatedKeys, sitePassword].filter((key) => key in data)) {
      const id = `${key} of ${metadata.name}`;
      this.passwords.set(id, (this.passwords.get(id) ?? new Set<string>()).add(data[key]));
      this.#noteSecret(Buffer.from(data[key], 'base64').toString());
    }
  }

  /** Give it to a proxy as `afterWrite`. */
  recorder(cluster: ClusterName) {
    return ({ method, path, body, isEvent }: ProxiedRequest, code: number, text: string) => {
      if (isEvent || path.endsWith('/status')) return this.publish(body);
      if (code >= 300) return;
      const answer = JSON.parse(text);
      const { metadata, details, spec } = answer;
      if (method === 'DELETE') {
        this.deletions.push({ id: `${cluster}/${path.split('/namespaces/')[1]}`, uid: metadata.uid ?? details.uid });
      } else if (answer.kind === 'Secret') this.notePasswords(answer);
      else if (answer.kind === 'Lease') {
        const version = Number(metadata.resourceVersion);
        this.leaseWrites.push({ lease: metadata.name, holder: spec.holderIdentity, version, at: Date.now() });
      }
    };
  }

  /** Who held an operator's Lease at a time. */
  leaderAt(time: number, operator: string) {
    const history = ({ at }: { at: number }) => Number(at >= this.restoredAt);
    const earlier = this.leaseWrites.filter(({ lease, at }) => lease === operator && at <= time);
    return earlier.sort((a, b) => history(b) - history(a) || b.version - a.version)[0]?.holder;
  }

  /** The passages, published or in these texts, that show a part of a marker or a password, plain or in base64. */
  leaks(texts: string[]) {
    return [...this.#publishedWords, ...texts.map((text) => [text, text] as const)].flatMap(([part, text]) => {
      const leak = fragmentsOf(part).find((fragment) => this.#fragments.has(fragment));
      return leak ? text.slice(Math.max(0, text.indexOf(leak) - 200), text.indexOf(leak) + 50) : [];
    });
  }

  #noteSecret(value: string) {
    for (const fragment of fragmentsOf(`${value} ${base64(value)}`)) this.#fragments.add(fragment);
  }
}

function fragmentsOf(text: string): string[] {
  return (text.match(longWords) ?? []).flatMap((word) =>
    Array.from({ length: word.length - fragmentLength + 1 }, (_, at) => word.slice(at, at + fragmentLength)),
  );
}
