import { formatKey } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { converge, mutated } from '../writes/converge.js';
import { unmetBy, warnOfUnmet } from '../writes/unmet.js';
import { accessToOthers, locateNamed } from './location.js';
import type { Verb } from './verb.js';
import { ignoredPaths, pastRefusal } from './writing.js';

export const patches: Verb = {
  access: (declaration) => accessToOthers(declaration, 'patch'),

  async run(run, context) {
    const { scope, step, owner, handle, inventory } = run;
    const { target, cluster } = locateNamed(run, context);
    const ignoreChanges = ignoredPaths(run, context);
    // Many owners can patch one object, and each keeps its own record of merged fields there.
    const writer = `${handle.id} ${step.key} ${formatKey(owner.metadata)}`;
    const writing = converge(scope, target, {
      from: 'cache',
      settled: inventory.find({ target, cluster, owned: false })?.settled,
      async beforeWrite(_current, losesData) {
        if (losesData) await handle.confirm(step.key);
      },
      desire(current) {
        const mutate = (draft: KubeObject): unknown => step.declaration.mutate?.(draft, { ...context, current });
        return current && mutated(scope, target, current, { writer, mutate, ignoreChanges });
      },
    });
    const written = await pastRefusal(scope, target, writing);
    const { object, change, settled } = written;
    if (change) scope.changed(change, owner);
    warnOfUnmet(scope, target, unmetBy(written, target), owner);
    if (!object) return step.declaration.required ? { waiting: `${target.object} does not exist` } : {};
    return { output: object, subject: target.object, synced: { target, object, cluster, settled, owned: false } };
  },
};
