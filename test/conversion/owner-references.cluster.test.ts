import { ConfigMap, defineController, defineConversion, defineKind, defineOperator } from 'kube-syncer';
import { expect, it } from 'vitest';
import { serveOnly } from '../engine/removal/served-versions.js';
import { admin, newNamespace, type Json } from '../helpers/cluster.js';
import { testEngine } from '../helpers/operator.js';
import { customKind } from '../helpers/workbench.js';

const open = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };

// If the other owner went just after the old version, the garbage collector would delete the child.
it("moves the reference to the controller's version at once in a child that has another owner too", async () => {
  const Gadget = await customKind({ status: open }, { status: {} }).install();
  const [Old, New]: Json[] = ['v1', 'v2'].map((version) => {
    const apiVersion = Gadget.apiVersion.replace(/v1$/, version);
    return defineKind({ apiVersion, kind: 'Gadget', plural: 'gadgets', schema: { type: 'object', properties: {} } });
  });
  const conversions = [defineConversion(Old, New, { up: () => ({}), down: () => ({}) })];
  const metadata = { namespace: await newNamespace(), name: 'jobs' };
  const referencesAfterSyncOf = async (Owner: Json) => {
    const records = Owner.owns(ConfigMap, { name: () => metadata.name, mutate() {} });
    const controllers = [defineController(Owner, { syncers: { records } })];
    const { engine } = await testEngine({ name: 'gadgets' });
    await engine.sync(defineOperator({ name: 'gadgets', controllers, conversions }).controllers[0]!, { metadata });
    return (await admin.get(ConfigMap, metadata)).metadata.ownerReferences;
  };

  await admin.create(Old, { metadata });
  expect(await referencesAfterSyncOf(Old)).toMatchObject([{ apiVersion: Old.apiVersion }]);
  await serveOnly(Gadget, 'v2');
  const references = await referencesAfterSyncOf(New);
  expect(references).toMatchObject([{ apiVersion: Old.apiVersion }]);

  const { metadata: backup } = await admin.create(ConfigMap, { metadata: { ...metadata, name: 'backup' } });
  const other = { apiVersion: 'v1', kind: 'ConfigMap', name: backup.name, uid: backup.uid };
  await admin.mergePatch(ConfigMap, metadata, { metadata: { ownerReferences: [...references, other] } });
  expect(await referencesAfterSyncOf(New)).toMatchObject([{ apiVersion: New.apiVersion }, other]);
});
