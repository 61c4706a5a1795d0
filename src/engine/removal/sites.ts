import { kindAndCluster } from '../../dsl/access.js';
import type { Step } from '../../dsl/syncer.js';
import type { KindInfo } from '../../kinds/kind.js';
import type { Pass } from '../pass/pass.js';
import type { Store } from '../stores/store.js';
import type { Target } from '../target.js';
import { verbOf } from '../verbs/index.js';
import { homeNamespace } from '../verbs/location.js';

/** A kind in a cluster, in one namespace or in all. */
export interface Site {
  readonly store: Store;
  readonly kind: Target['kind'];
  readonly namespace: string | undefined;
}

export interface DeclaredSite extends Site {
  /** Set if no syncer owns the kind there. The operator may then be denied it. */
  readonly isRetired: boolean;
  /** Whether it is fine for the kind not to be served. */
  readonly mayBeUnserved: boolean;
}

/** The kinds of the children that a step makes. */
export function ownedKindsOf({ declaration }: Step): readonly KindInfo[] {
  return verbOf(declaration).children?.kinds(declaration) ?? [];
}

/** Every place where the controller's declarations allow an owner to have children. */
export function declaredSites({ scope, controller, owner }: Pass): DeclaredSite[] {
  const sites = new Map<string, DeclaredSite>();
  const add = (site: DeclaredSite): void => {
    const id = `${site.store.cluster} ${site.kind.apiVersion} ${site.kind.kind}`;
    const known = sites.get(id) ?? site;
    sites.set(id, {
      ...site,
      namespace: known.namespace === undefined ? undefined : site.namespace,
      isRetired: site.isRetired && known.isRetired,
      mayBeUnserved: site.mayBeUnserved && known.mayBeUnserved,
    });
  };
  for (const use of controller.retired ?? []) {
    const { kind, cluster } = kindAndCluster(use, scope.store().cluster);
    add({ store: scope.store(cluster), kind, namespace: undefined, isRetired: true, mayBeUnserved: true });
  }
  for (const step of controller.steps) {
    const { cluster, namespace, otherNamespaces, ifServed } = step.declaration;
    for (const kind of ownedKindsOf(step)) {
      const home = kind.namespaced && !namespace && !otherNamespaces ? homeNamespace(owner) : undefined;
      for (const store of (typeof cluster === 'function' ? scope.clusters : [cluster]).map((name) =>
        scope.store(name),
      )) {
        // A 404 from another cluster may come from a gateway. The cluster that serves the owner is believed.
        const mayBeUnserved = ifServed === true || store === scope.store();
        add({ store, kind, namespace: home, isRetired: false, mayBeUnserved });
      }
    }
  }
  return [...sites.values()];
}
