import { ConfigMap, CustomResourceDefinition, defineController, Service } from 'kube-syncer';
import { FakeClock } from 'kube-syncer/testing';
import { expect, test } from 'vitest';
import { Cache } from '../../helpers/cache-operator.js';
import { admin, eventually, type Json } from '../../helpers/cluster.js';
import { testManager } from '../../helpers/operator.js';
import { cacheWithEngine } from '../../helpers/passes.js';
import { customKind, operatorOf } from '../../helpers/workbench.js';
import { serveOnly } from './served-versions.js';

async function deleteCrd(Gadget: Json): Promise<void> {
  await admin.delete(CustomResourceDefinition, { name: `gadgets.${Gadget.apiVersion.split('/')[0]}` });
  await eventually(() => expect(admin.request('GET', `/apis/${Gadget.apiVersion}`)).rejects.toThrow());
}

test.each<[string, Json, (kind: Json) => Promise<unknown>]>([
  ['whose CRD is deleted', Cache, deleteCrd],
  ['whose version is no longer served, for an owner without an inventory', Service, (kind) => serveOnly(kind, 'v2')],
])("what was made for a bundle's object %s stays, and costs no request", async (_how, Owner, takeAway) => {
  const { engine, owner: cache, namespace, names } = await cacheWithEngine();
  const service = await admin.create(Service, { metadata: { namespace, name: 'main' }, spec: { clusterIP: 'None' } });
  const owner = Owner === Cache ? cache : service;
  const Gadget = await customKind({}).install();
  const gadget = { apiVersion: Gadget.apiVersion, kind: 'Gadget', metadata: { name: 'a' } };
  let passes = 0;
  const app = Owner.applies({ kinds: [Gadget], ifServed: true, when: () => ++passes > 0, objects: () => [gadget] });
  const notes = Owner.owns(ConfigMap, {
    needs: { app },
    each: ({ needs }: Json) => needs.app,
    name: ({ item }: Json) => item.metadata.name,
    mutate() {},
  });
  const controller: Json = defineController(Owner, { syncers: { app, notes } });
  await engine.sync(controller, owner);

  await takeAway(Gadget);
  // On a real clock, the cache of the missing kind would list it again at any moment.
  const clock = new FakeClock();
  const { manager, newRequests } = await testManager(operatorOf(controller), { namespaces: [namespace], clock });
  await manager.idle();
  await newRequests();
  const before = passes;
  await admin.mergePatch(Owner, owner.metadata, { metadata: { annotations: { touched: 'yes' } } });
  await eventually(() => expect(passes).toBeGreaterThan(before));
  await manager.idle();
  expect([await names(), (await newRequests()).filter(({ verb }) => verb !== 'watch')]).toEqual([['a'], []]);
});
