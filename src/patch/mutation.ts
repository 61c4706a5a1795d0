import { isSecret, type KindInfo } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { KubeSyncerError } from '../support/errors.js';
import { clone, digest, equal, isEmpty, isObject, valueAt } from '../support/json.js';
import { restoreAccountAlias, withoutAccountAlias } from './account-alias.js';
import { dropUnclaimed, parseClaims, type Claims } from './claims.js';
import { keepClusterAssigned } from './cluster-assigned.js';
import { callSync, editDraft, reservedPrefix } from './draft.js';
import { recordClaims } from './merge.js';

export interface Mutation {
  readonly kind: Partial<Pick<KindInfo, 'blank' | 'schema'>>;
  /** Tells this writer's merged fields from others'. The object's own syncer has none; `false` keeps no record. */
  readonly writer?: string | false | undefined;
  readonly mutate: (draft: KubeObject) => unknown;
}

interface Run {
  readonly desired: KubeObject;
  readonly claims: Claims;
}

/** The object that `mutate` asks for, given the current one, with the record of its merged fields. */
export function applyMutation(current: KubeObject, mutation: Mutation): KubeObject {
  const base = withoutAccountAlias(current);
  const first = run(base, mutation);
  const desired = mutation.writer === false ? first.desired : withRecord(base, mutation, first);
  keepClusterAssigned(desired, current);
  restoreAccountAlias(desired, current);
  return desired;
}

function withRecord(base: KubeObject, mutation: Mutation, first: Run): KubeObject {
  const annotation = `${reservedPrefix}fields${mutation.writer ? `-${digest(mutation.writer, 10)}` : ''}`;
  const stored = base.metadata.annotations?.[annotation];
  if (JSON.stringify(first.claims) === (stored ?? '{}')) return first.desired;

  const previous = parseClaims(stored);
  const { desired, claims } = withoutStaleFields(base, mutation, previous, first);
  if (isEmpty(claims)) delete desired.metadata.annotations?.[annotation];
  else if (!equal(claims, previous)) (desired.metadata.annotations ??= {})[annotation] = JSON.stringify(claims);
  return desired;
}

/** Stale fields go before `mutate` runs, not after, so that a field which moved from `merge` to assignment stays. */
function withoutStaleFields(base: KubeObject, mutation: Mutation, previous: Claims, first: Run): Run {
  const trimmedTo = (claims: Claims): KubeObject | undefined => {
    const trimmed = clone(base);
    return dropUnclaimed(trimmed, previous, claims, mutation.kind.schema)
      ? { ...trimmed, ...identityOf(base, trimmed) }
      : undefined;
  };
  const trimmed = isEmpty(previous) ? undefined : trimmedTo(first.claims);
  if (!trimmed) return first;
  const again = run(trimmed, mutation);
  const regenerated = isSecret(base) ? refilledKeys(previous, trimmed, again) : [];
  if (regenerated.length > 0) {
    const others = Object.entries(previous['data'] as Claims).filter(([key]) => !regenerated.includes(key));
    return withoutStaleFields(base, mutation, { ...previous, data: Object.fromEntries(others) }, first);
  }
  if (equal(again.claims, first.claims)) return again;
  // A field that is merged only while missing, such as a generated password, is still claimed and keeps its value.
  return { desired: run(trimmedTo(again.claims) ?? base, mutation).desired, claims: again.claims };
}

/** The trimmed keys of a Secret that `mutate` set again without `merge`. It may do so only while they are missing. */
function refilledKeys({ data }: Claims, trimmed: KubeObject, { desired, claims }: Run): string[] {
  const has = (holder: object, key: string): boolean => valueAt(holder, ['data', key]) !== undefined;
  const merged = isObject(data) ? Object.keys(data) : [];
  return merged.filter((key) => !has(trimmed, key) && has(desired, key) && !has(claims, key));
}

/** Merging a whole manifest claims its name and kind too, which no later version can take back. */
function identityOf({ apiVersion, kind, metadata }: KubeObject, trimmed: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp } = metadata;
  return {
    apiVersion,
    kind,
    metadata: { ...trimmed.metadata, name, namespace, uid, resourceVersion, creationTimestamp },
  };
}

function run(base: KubeObject, { kind, mutate }: Mutation): Run {
  let claims: Claims = {};
  const desired = editDraft(base, kind.blank, (draft) => {
    claims = recordClaims(draft, kind.schema, () => {
      const returned = callSync('mutate', () => mutate(draft));
      if (isObject(returned) && returned !== draft && 'metadata' in returned && 'apiVersion' in returned) {
        throw new KubeSyncerError('mutate returned an object, which is ignored: edit the draft instead');
      }
    });
  });
  delete claims['status'];
  if (isSecret(base) && isObject(claims['stringData'])) {
    claims['data'] = { ...(claims['data'] as Claims), ...claims['stringData'] };
    delete claims['stringData'];
  }
  return { desired, claims };
}
