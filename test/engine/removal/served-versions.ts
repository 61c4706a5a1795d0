import { expect } from 'vitest';
import { admin, eventually, type Json } from '../../helpers/cluster.js';

/** Gives a custom kind the versions v1 and v2, and has the server serve only one of them. */
export async function serveOnly({ apiVersion, plural }: Json, version: 'v1' | 'v2') {
  const [group] = apiVersion.split('/');
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${plural}.${group}`;
  const [first] = (await admin.get(path)).spec.versions;
  const versions = ['v1', 'v2'].map((name) => ({ ...first, name, served: name === version, storage: name === 'v1' }));
  await admin.mergePatch(path, { spec: { versions } });
  await eventually(async () => {
    for (const { name, served } of versions)
      for (const path of [`/apis/${group}/${name}`, `/apis/${group}/${name}/${plural}`])
        expect((await admin.get(path)) !== undefined).toBe(served);
    const { groups } = await admin.get('/apis');
    expect(groups.find(({ name }: Json) => name === group).preferredVersion.version).toBe(version);
  });
}
