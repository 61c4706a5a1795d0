import omit from 'lodash/omit.js';
import { statusSchemas } from '../engine/pass/report.js';
import type { CustomResourceDefinition } from '../kinds/builtin.js';
import type { KubeObject } from '../kinds/wire.js';
import { clone, equal, isEmpty, isObject } from '../support/json.js';
import { isConverted } from './endpoint.js';

export type Crd = KubeObject & Pick<CustomResourceDefinition, 'spec' | 'status'>;

type Version = Crd['spec']['versions'][number];

/** Why an installed CRD must not be replaced by one with other versions, and the way out. */
export function versionRefusal(live: Crd, wanted: Crd): string | undefined {
  const { name } = live.metadata;
  const [before, after] = [live, wanted].map(storageVersion);
  const stored = live.status?.storedVersions ?? [];
  const missing = stored.filter((version) => !wanted.spec.versions.some((one) => one.name === version)).join(' and ');
  if (!missing || !before || !after) return undefined;
  if (isConverted(live) || isConverted(wanted)) {
    return (
      `the new CRD ${name} lacks ${missing}, in which objects may still be stored. Keep a defineConversion for ` +
      `${missing}, and run the operator until it has migrated them and status.storedVersions no longer lists it`
    );
  }
  // Without a webhook the server only rewrites `apiVersion`, which is right only if nothing else differs.
  if (hasWebhook(live) || before.name === after.name || equal(authored(before), authored(after))) return undefined;
  return (
    `the CRD ${name} stores ${before.name}, and nothing converts that to ${after.name}, whose schema differs. Keep ` +
    `the old defineKind, and list defineConversion(old, new, { up, down }) in the operator's conversions`
  );
}

/** The version in which a CRD stores its objects. */
export function storageVersion({ spec }: Crd): Version | undefined {
  return spec.versions.find(({ storage }) => storage);
}

function hasWebhook({ spec }: Crd): boolean {
  return spec.conversion?.strategy === 'Webhook';
}

/** The schema without what kube-syncer adds to it, which differs from release to release. */
function authored({ schema }: Version): unknown {
  const added = ['default', ...Object.keys(statusSchemas(true)).map((field) => `properties.${field}`)];
  const paths = added.map((path) => `properties.status.${path}`);
  return withoutEmptyKeywords(omit(clone(schema?.openAPIV3Schema), paths));
}

/** The server does not store a keyword such as `properties: {}` or `nullable: false`, but it does store any default. */
function withoutEmptyKeywords(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withoutEmptyKeywords);
  if (!isObject(schema)) return schema;
  const keywords = Object.entries(schema).flatMap(([keyword, value]): [string, unknown][] => {
    if (keyword === 'default') return [[keyword, value]];
    return value === false || value === '' || isEmpty(value) ? [] : [[keyword, withoutEmptyKeywords(value)]];
  });
  return Object.fromEntries(keywords);
}

/** What an installed CRD becomes. */
export function updatedCrd(live: Crd, wanted: Crd): Crd {
  if (isConverted(live) || isConverted(wanted)) {
    const spec = clone(wanted.spec);
    // The bundle is the running operator's to keep current, and conversions fail without it.
    const { caBundle } = live.spec.conversion?.webhook?.clientConfig ?? {};
    if (caBundle && spec.conversion?.webhook?.clientConfig) spec.conversion.webhook.clientConfig.caBundle = caBundle;
    return { ...live, spec };
  }
  // Without conversions, the other versions are only other names for the objects, and clients may still use them.
  // One that has the stored schema must go on having it, or a write in that version would erase the fields added since.
  const [before, after] = [live, wanted].map(storageVersion);
  const isAlias = (version: Version): boolean =>
    !hasWebhook(live) && before !== undefined && equal(authored(version), authored(before));
  const others = live.spec.versions
    .filter(({ name }) => !wanted.spec.versions.some((version) => version.name === name))
    .map((version) => ({ ...version, storage: false, schema: isAlias(version) ? after?.schema : version.schema }));
  const versions = [...wanted.spec.versions, ...others];
  return { ...live, spec: { ...wanted.spec, conversion: live.spec.conversion, versions } };
}
