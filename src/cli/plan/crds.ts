import { defaultCluster } from '../../dsl/clusters.js';
import { operatorLabel } from '../../engine/writes/ownership-annotation.js';
import { CustomResourceDefinition } from '../../kinds/builtin.js';
import { formatKey } from '../../kinds/kind.js';
import { crdChanges, dataLossRefusal, type CrdChange } from '../../manifests/crd-check.js';
import { placedCrds } from '../../manifests/placement.js';
import { isApiError } from '../../support/errors.js';
import { storageVersion, updatedCrd, versionRefusal, type Crd } from '../../webhooks/crd-versions.js';
import type { Workspace } from '../cluster/workspace.js';
import { counted, note, printable, type Colours } from '../terminal.js';

/** What installing the operator's version of a CRD would do to the objects in one cluster. */
export interface CrdPlan {
  readonly name: string;
  /** Set for a cluster other than the operator's own. */
  readonly cluster?: string | undefined;
  readonly changes: readonly CrdChange[];
  /** Why `--install-crds` would not install it. */
  readonly refused?: string | undefined;
}

const mostListed = 10;

const consequences: Record<CrdChange['effect'], string> = {
  erased: 'would lose data',
  invalid: 'would be invalid',
  defaulted: 'may depend on it',
  unchecked: 'would fall under it, which only the server can check, on the next edit',
  unserved: 'could no longer be read or written in this version',
  migrated: 'would be converted, and could then be read only with the conversion',
};

/** The installed CRDs that the operator's own would change in a way that can matter to stored objects. */
export async function planCrds({ operator, connections }: Workspace): Promise<CrdPlan[]> {
  const plans: CrdPlan[] = [];
  for (const { crd, clusters } of placedCrds(operator)) {
    const wanted = crd as Crd;
    const { name, labels } = wanted.metadata;
    for (const { client, name: cluster } of new Set(clusters.map((used) => connections.get(used)))) {
      const live = (await client.get(CustomResourceDefinition, { name }).catch((error: unknown) => {
        // The generated RBAC does not cover CRDs, and the rest of the plan works without them.
        if (!isApiError(error, 403)) throw error;
        note(`warning: the CRD ${name} is not checked: ${error.message}`);
      })) as Crd | undefined;
      if (!live) continue;
      // An old version that an earlier install has left served is not dropped by this one.
      const next = storageVersion(live)?.name === storageVersion(wanted)?.name ? updatedCrd(live, wanted) : wanted;
      const changes = await crdChanges(client, live, next);
      const loss = dataLossRefusal(name, changes);
      if (live.metadata.labels?.[operatorLabel] !== labels?.[operatorLabel]) {
        if (loss) note(`warning: someone else installed the CRD ${name}, and applying yours over it would erase data`);
      } else if (changes.length > 0) {
        const refused = versionRefusal(live, wanted) ?? loss;
        plans.push({ name, cluster: cluster === defaultCluster ? undefined : cluster, changes, refused });
      }
    }
  }
  return plans;
}

/** Each change on a comment line, followed by the objects that it affects. */
export function formatCrdPlan({ name, cluster, changes }: CrdPlan, { bold, red, yellow, dim }: Colours): string {
  const lines = changes.flatMap((change) => {
    const isHarmless = change.objects.length === 0 && !change.unlisted;
    const paint = isHarmless ? dim : change.effect === 'erased' ? red : yellow;
    return changeLines(change).map((line) => paint(printable(line).replace(/^/gm, '# ')));
  });
  const title = `# CustomResourceDefinition ${name}${cluster ? ` in the cluster ${cluster}` : ''}`;
  return [bold(printable(title)), ...lines, '\n'].join('\n');
}

function changeLines({ version, field, change, effect, objects, unlisted }: CrdChange): string[] {
  const subject = field === '' ? `${version} ${change}` : `${version}: ${field} ${change}`;
  if (unlisted) return [`${subject}; the stored objects could not be checked: ${unlisted}`];
  if (objects.length === 0) return [`${subject}; no stored object is affected`];
  const stopsSyncing = effect === 'invalid' && !/^status\b/.test(field);
  return [
    `${subject}; ${counted(objects.length, 'stored object')} ${consequences[effect]}:`,
    ...objects.slice(0, mostListed).map((object) => {
      const paths = object.paths.filter((path) => path !== field);
      return `  ${formatKey(object)}${paths.length > 0 ? ` (${paths.join(', ')})` : ''}`;
    }),
    ...(objects.length > mostListed ? [`  and ${objects.length - mostListed} more, which -o json lists`] : []),
    ...(stopsSyncing
      ? ['  The server lets an unchanged invalid field stand, but the operator stops syncing such an owner.']
      : []),
  ];
}
