import { expectTypeOf } from 'vitest';
import type * as kinds from '../../src/kinds/builtin.js';
import { findCondition, setCondition, type Condition } from '../../src/kinds/conditions.js';
import { coreSchemas } from '../../src/kinds/core-schemas.js';
import type { ResourceRequirements, Toleration } from '../../src/kinds/parts.js';
import { isReady } from '../../src/kinds/readiness.js';
import { generateOnce, secretValue } from '../../src/kinds/secrets.js';
import { formatSelector } from '../../src/kinds/selector.js';
import type { Draft, Live } from '../../src/kinds/wire.js';
import { typed, type Infer } from '../../src/schema/infer.js';
import type { Schema } from '../../src/schema/schema.js';

// Takes its argument as defineKind does.
declare function infer<const S extends Schema>(schema: S): { written: Infer<S, 'written'>; defaulted: Infer<S> };

const { written, defaulted } = infer({
  type: 'object',
  required: ['name'],
  properties: {
    name: { type: 'string' },
    replicas: { type: 'integer', default: 1 },
    paused: { type: 'boolean', default: false },
    version: { type: 'string', enum: ['5.7', '8.0'], default: '8.0' },
    note: { type: 'string', nullable: true },
    port: { 'x-kubernetes-int-or-string': true },
    limits: { type: 'object', additionalProperties: { type: 'number' } },
    anything: { 'x-kubernetes-preserve-unknown-fields': true },
    values: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    users: {
      type: 'array',
      default: [],
      items: { type: 'object', properties: { admin: { type: 'boolean', default: false } } },
    },
    resources: { ...coreSchemas.resources, description: 'Spread.', default: {} },
    tolerations: coreSchemas.tolerations,
    conditions: coreSchemas.conditions,
    size: { ...typed<`${number}Gi`>({ type: 'string' }), nullable: true },
  },
});

expectTypeOf(defaulted).toEqualTypeOf<{
  name: string;
  replicas: number;
  paused: boolean;
  version: '5.7' | '8.0';
  users: { admin: boolean }[];
  resources: ResourceRequirements;
  note?: string | null;
  port?: number | string;
  limits?: Record<string, number>;
  anything?: unknown;
  values?: Record<string, unknown>;
  tolerations?: Toleration[];
  conditions?: Condition[];
  size?: `${number}Gi` | null;
}>();
expectTypeOf(written.name).toEqualTypeOf<string>();
expectTypeOf(written.replicas).toEqualTypeOf<number | undefined>();
expectTypeOf(written.users).toEqualTypeOf<{ admin?: boolean }[] | undefined>();

// @ts-expect-error a typo
written.replica = 1;
// @ts-expect-error a typo inside a core type
defaulted.resources.limit = {};
// @ts-expect-error not in the enum
written.version = '9.0';
// @ts-expect-error not nullable
written.name = null;
// @ts-expect-error not a type of JSON Schema
infer({ type: 'text' });

// The helpers take wire types as they are.
declare const deployment: Live<kinds.Deployment>;
declare const custom: Live<typeof defaulted>;
declare const secret: Live<kinds.Secret>;
declare const secretDraft: Draft<kinds.Secret, typeof kinds.Secret.blank>;
[deployment, custom, secret].map(isReady);
setCondition(written, { type: 'Ready', status: true, reason: 'Synced' }, 0);
expectTypeOf(findCondition(deployment.status?.conditions, 'Available')?.lastUpdateTime).toEqualTypeOf<
  string | undefined
>();
formatSelector(deployment.spec?.selector ?? { app: 'a' });
secretValue(secret, generateOnce(secretDraft, 'password'));
// @ts-expect-error the server never returns it
secretDraft.stringData = {};

declare const cronJob: Draft<kinds.CronJob, typeof kinds.CronJob.blank>;
cronJob.spec.jobTemplate.spec.template.spec.containers.push({ name: 'a' });
cronJob.spec.jobTemplate.spec.template.spec.tolerations = custom.tolerations;

declare const policy: Draft<kinds.NetworkPolicy, typeof kinds.NetworkPolicy.blank>;
policy.spec.ingress = [{ from: [{ podSelector: {} }] }];
// @ts-expect-error client-node's name for the field
policy.spec.ingress = [{ _from: [] }];
