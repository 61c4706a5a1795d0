import { isSecret, type KindInfo } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { KubeSyncerError } from '../support/errors.js';
import { clone, digest, equal, isEmpty, isObject } from '../support/json.js';
import { dropUnclaimed, parseClaims, type Claims } from './claims.js';
import { dropStaleAlias, keepClusterAssigned } from './cluster-assigned.js';
import { callSync, editDraft, reservedPrefix } from './draft.js';
import { recordClaims } from './merge.js';

export interface Mutation {
  readonly kind: Partial<Pick<KindInfo, 'blank' | 'schema'>>;
  /** Tells this writer's merged fields from those of others. The object's own syncer has none. */
  readonly writer?: string | undefined;
  readonly mutate: (draft: KubeObject) => unknown;
}

/** The object that `mutate` asks for, given the current one, with the record of its merged fields. */
export function applyMutation(base: KubeObject, mutation: Mutation): KubeObject {
  const { kind, writer } = mutation;
  const annotation = `${reservedPrefix}fields${writer === undefined ? '' : `-${digest(writer, 10)}`}`;
  const stored = base.metadata.annotations?.[annotation];

  let { desired, claims } = run(base, mutation);
  let record = isEmpty(claims) ? undefined : JSON.stringify(claims);
  if (record !== stored) {
    const previous = parseClaims(stored);
    const without = (wanted: Claims): KubeObject | undefined => {
      const trimmed = clone(base);
      const dropped = dropUnclaimed(trimmed, previous, wanted, kind.schema);
      return dropped ? { ...trimmed, ...identityOf(base, trimmed) } : undefined;
    };
    // Stale fields go before `mutate` runs, not after, so that a field which moved from `merge` to assignment stays.
    const trimmed = stored === undefined ? undefined : without(claims);
    if (trimmed) {
      const again = run(trimmed, mutation);
      // A field that is merged only while missing, such as a generated password, is still claimed and keeps its value.
      desired = equal(again.claims, claims) ? again.desired : run(without(again.claims) ?? base, mutation).desired;
      claims = again.claims;
      record = isEmpty(claims) ? undefined : JSON.stringify(claims);
    }
    if (record === undefined) delete desired.metadata.annotations?.[annotation];
    else if (!equal(claims, previous)) (desired.metadata.annotations ??= {})[annotation] = record;
  }
  keepClusterAssigned(desired, base);
  dropStaleAlias(desired, base);
  return desired;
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

function run(base: KubeObject, { kind, mutate }: Mutation): { desired: KubeObject; claims: Claims } {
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
