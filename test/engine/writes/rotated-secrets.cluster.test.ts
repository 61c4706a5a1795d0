import {
  ConfigMap,
  Job,
  merge,
  Secret,
  secretValue,
  ValidatingAdmissionPolicy,
  ValidatingAdmissionPolicyBinding,
} from 'kube-syncer';
import { describe, expect, it, onTestFinished } from 'vitest';
import { Workspace } from '../../../src/cli/cluster/workspace.js';
import { passEntry } from '../../../src/cli/plan/entries.js';
import { withSyncers } from '../../../src/engine/preview.js';
import { admin, eventually, type Json } from '../../helpers/cluster.js';
import { eventsOn, testEngine } from '../../helpers/operator.js';
import { controllerOf, failureOf, operatorOf, Sketch, workbench } from '../../helpers/workbench.js';

describe("a rotated Secret's previous value, which a child still holds", () => {
  const [previous, rotated] = ['OLDpassw0rdAAAA', 'NEWsecretZZZZZZ'];
  const source = Sketch.reads(Secret, { name: () => 'source' });

  /** Copies the Secret into a child, rotates it, and gives a restarted operator's error once it has one. */
  async function errorAfterRotation(
    bench: Awaited<ReturnType<typeof workbench>>,
    check: (map: Json) => void = () => {},
  ) {
    const { sync, namespace, owner } = bench;
    const copying = (first: (map: Json) => void) => {
      const mutate = (map: Json, { needs }: Json) => {
        first(map);
        map.data.url = `pg://u:${secretValue(needs.source, 'v')}@db`;
      };
      return controllerOf({ source, copy: Sketch.owns(ConfigMap, { needs: { source }, name: () => 'main', mutate }) });
    };
    const { metadata } = await admin.create(Secret, {
      metadata: { namespace, name: 'source' },
      stringData: { v: previous },
    });
    await sync(copying(() => {}));
    await admin.mergePatch(Secret, metadata, { stringData: { v: rotated } });
    const { engine, logs } = await testEngine();
    const error = await failureOf(engine.sync(copying(check), owner));
    await engine.close();
    const shown = JSON.stringify([error.message, logs, await eventsOn(owner), await bench.stored(Sketch, 'owner')]);
    expect(shown).not.toContain(previous);
    return error;
  }

  it('is not quoted from a policy that refuses the change', async () => {
    const bench = await workbench();
    const { namespace } = bench;
    const metadata = { name: namespace };
    const matchConstraints = {
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
      resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['configmaps'] }],
    };
    const validations = [{ expression: 'false', messageExpression: '"it must stay " + oldObject.data.url' }];
    await admin.create(ValidatingAdmissionPolicy, { metadata, spec: { matchConstraints, validations } });
    await admin.create(ValidatingAdmissionPolicyBinding, {
      metadata,
      spec: { policyName: namespace, validationActions: ['Deny'] },
    });
    onTestFinished(async () => {
      await admin.delete(ValidatingAdmissionPolicyBinding, metadata);
      await admin.delete(ValidatingAdmissionPolicy, metadata);
    });
    const probe = await admin.create(ConfigMap, { metadata: { namespace, name: 'probe' } });
    await eventually(() =>
      expect(admin.mergePatch(ConfigMap, probe.metadata, { data: { url: 'a' } })).rejects.toThrow(),
    );
    expect((await errorAfterRotation(bench)).message).toContain('it must stay ***');
  });

  const migrationJob = (flags: string[], options: Json) => {
    const mutate = (job: Json, { needs }: Json) => {
      const login = [`--user=${secretValue(needs.source, 'user')}`, `--password=${secretValue(needs.source, 'v')}`];
      const containers = [{ name: 'a', image: 'a', args: ['migrate', ...flags, ...login] }];
      merge(job, { spec: { template: { spec: { restartPolicy: 'Never', containers } } } });
    };
    return Sketch.owns(Job, { needs: { source }, name: () => 'main', mutate, ...options });
  };
  const readyOfFirstOnly = (version: string) => () => version === '1' || expect.fail('it has no status');
  const finishedJob = { first: migrationJob([], { name: () => 'first', oncePer: () => 'ever', ready: () => true }) };

  it.each<[string, (version: string) => Json, string[], Json?]>([
    ['is replaced for a new value of oncePer', (version) => ({ oncePer: () => version }), ['delete', 'create']],
    ['is recreated', () => ({ immutable: 'recreate' }), ['delete', 'create']],
    ['gets another name', (version) => ({ name: () => `main-${version}` }), ['create', 'delete']],
    ['is recreated, while another keeps it', () => ({ immutable: 'recreate' }), ['delete', 'create'], finishedJob],
    [
      'is recreated, and its ready throws',
      (version) => ({ immutable: 'recreate', ready: readyOfFirstOnly(version) }),
      ['delete', 'create'],
    ],
  ])('is not shown by a plan in which the child %s', async (_how, optionsOf, actions, others = {}) => {
    const { sync, namespace, stored, kubeConfig } = await workbench();
    const controllerAt = (version: string, ...flags: string[]) =>
      controllerOf({ ...others, job: migrationJob(flags, optionsOf(version)) });
    const { metadata } = await admin.create(Secret, {
      metadata: { namespace, name: 'source' },
      stringData: { user: 'migrator', v: previous },
    });
    await sync(controllerAt('1'));
    await admin.mergePatch(Secret, metadata, { stringData: { v: rotated } });
    // Unlike `engine.plan`, the command shows the changes of a pass that fails.
    const controller = controllerAt('2', '--verbose');
    const workspace = await Workspace.open(operatorOf(controller), { kubeconfig: kubeConfig });
    onTestFinished(() => workspace.connections.close());
    const job = { controller: withSyncers(controller), owner: await stored(Sketch, 'owner') };
    const { changes } = await passEntry(workspace, job);
    const ofJobs = changes.filter(({ kind }) => kind === 'Job');
    expect(ofJobs.map(({ action }) => action)).toEqual(actions);
    const { before }: Json = ofJobs.find(({ action }) => action === 'delete');
    expect(before.spec.template.spec.containers[0].args).toEqual(['migrate', '--user=***', '*** (before)']);
  });

  it("is not shown by a plan in kubectl's record of what it applied", async () => {
    const { engine, owner, namespace, key } = await workbench();
    const applied = { apiVersion: 'v1', kind: 'ConfigMap', metadata: key, data: { password: previous } };
    const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(applied) };
    await admin.create(ConfigMap, { ...applied, metadata: { ...key, annotations } });
    await admin.create(Secret, { metadata: { namespace, name: 'source' }, stringData: { v: rotated } });
    const mutate = (map: Json, { needs }: Json) => void (map.data.password = secretValue(needs.source, 'v'));
    const copy = Sketch.patches(ConfigMap, { needs: { source }, name: () => key.name, mutate });
    const { changes } = await engine.plan(controllerOf({ copy }), owner);
    expect(changes).toMatchObject([{ before: { data: { password: '*** (before)' } } }]);
    expect(JSON.stringify(changes)).not.toContain(previous);
  });

  it('is not quoted from a mutate that throws', async () => {
    const error = await errorAfterRotation(await workbench(), ({ data }) => {
      throw new Error(`cannot migrate from ${data.url}`);
    });
    expect(error.message).toContain('cannot migrate from ***');
  });
});
