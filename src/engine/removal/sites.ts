import { kindAndCluster } from '../../dsl/access.js';
import type { Resource } from '../../kinds/kind.js';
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
  /** Whether it is fine for the kind to be denied, or not served. */
  readonly excuses: { readonly denied: boolean; readonly unserved: boolean };
}

/** Every place where the controller's declarations allow an owner to have children. */
export function declaredSites({ scope, controller, owner }: Pass): DeclaredSite[] {
  const sites = new Map<string, DeclaredSite>();
  const add = (store: Store, kind: Resource, namespace: string | undefined, excuses: DeclaredSite['excuses']): void => {
    const id = `${store.cluster} ${kind.apiVersion} ${kind.kind}`;
    const known = sites.get(id);
    const both = {
      denied: excuses.denied && (known?.excuses.denied ?? true),
      unserved: excuses.unserved && (known?.excuses.unserved ?? true),
    };
    sites.set(id, {
      store,
      kind,
      namespace: known && known.namespace === undefined ? undefined : namespace,
      excuses: both,
    });
  };
  for (const use of controller.retired ?? []) {
    const { kind, cluster } = kindAndCluster(use, scope.store().cluster);
    add(scope.store(cluster), kind, undefined, { denied: true, unserved: true });
  }
  for (const { declaration } of controller.steps) {
    const { cluster, namespace, otherNamespaces, ifServed } = declaration;
    for (const kind of verbOf(declaration).children?.kinds(declaration) ?? []) {
      const home = kind.namespaced && !namespace && !otherNamespaces ? homeNamespace(owner) : undefined;
      for (const store of (typeof cluster === 'function' ? scope.clusters : [cluster]).map((name) =>
        scope.store(name),
      )) {
        // A 404 from another cluster may come from a gateway. The cluster that serves the owner is believed.
        add(store, kind, home, { denied: false, unserved: ifServed === true || store === scope.store() });
      }
    }
  }
  return [...sites.values()];
}
