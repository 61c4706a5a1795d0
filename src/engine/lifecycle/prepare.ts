import type { SyncController } from '../../dsl/controller.js';
import { describeObject, type KindInfo } from '../../kinds/kind.js';
import type { Draft, KubeObject, Live, StoredObject } from '../../kinds/wire.js';
import { callSync, editDraft, reservedPrefix } from '../../patch/draft.js';
import { validate } from '../../schema/validate.js';
import { KubeSyncerError, ValidationError, type Fault } from '../../support/errors.js';
import { freeze } from '../../support/json.js';
import { roundingFaults } from '../../support/parse-json.js';
import { during } from '../failure.js';
import type { Scope } from '../scope.js';
import { converge } from '../writes/converge.js';
import { OwnerChanged, type OwnerHandle } from './owner.js';
import { withoutProgress } from './progress.js';

type DraftHook = (owner: Draft<KubeObject>) => unknown;

/** A controller of either type. One with `reconcile` has none of these hooks. */
type Hooks = Pick<SyncController, 'kind' | 'migrate' | 'defaults' | 'validate'>;

/** With the value `true`, it pauses an owner of any controller. */
const pausedAnnotation = `${reservedPrefix}paused`;

export function isPausedByAnnotation({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[pausedAnnotation] === 'true';
}

/** The object with its schema's defaults, and what is wrong with it. Others write the status, so that is not judged. */
export function checked(kind: KindInfo, stored: StoredObject): { object: StoredObject; faults: Fault[] } {
  const object = withoutProgress(stored);
  if (!kind.schema) return { object, faults: [] };
  const { value, faults } = validate(kind.schema, object, { scale: kind.scale });
  return { object: freeze(value as StoredObject), faults: faults.filter(({ path }) => path[0] !== 'status') };
}

/** Migrates, defaults and validates the owner, and gives it as the author's code sees it. */
export async function prepareOwner(scope: Scope, handle: OwnerHandle): Promise<StoredObject> {
  const { kind, migrate, validate: rules }: Hooks = handle.controller;
  const validating = handle.target('validate');
  const reject = (faults: readonly Fault[]): void =>
    during(validating, 'validate', () => {
      if (faults.length > 0) throw new ValidationError(describeObject(kind, handle.stored.metadata), faults);
    });

  reject(roundingFaults(handle.stored));
  let { object, faults } = during(validating, 'validate', () => checked(kind, handle.stored));
  reject(faults);
  const migrated = migrate && (await saveMigration(scope, handle, migrate));
  if (migrated) {
    ({ object, faults } = checked(kind, migrated));
    reject(faults);
  }
  const owner = withDefaults(handle, object);
  const askRules = (): Fault[] => {
    const broken: unknown = rules
      ? callSync('validate', () => rules(owner as Live<KubeObject>, { old: undefined }))
      : [];
    if (!Array.isArray(broken)) throw new KubeSyncerError('validate must return a list of { path, message }');
    return broken as Fault[];
  };
  reject(during(validating, 'evaluate', askRules));
  return owner;
}

/** Clean-up has to run even for an invalid owner, so it gets as many of the defaults as can be had. */
export function prepareLeavingOwner(scope: Scope, handle: OwnerHandle): StoredObject {
  const { object, faults } = checked(handle.controller.kind, handle.stored);
  try {
    return faults.length === 0 ? withDefaults(handle, object) : object;
  } catch (error) {
    const { message } = scope.failure(error, { ...handle.target('defaults'), phase: 'evaluate' });
    scope.log.warn({ error: message }, 'Cleaning up without the defaults hook');
    return object;
  }
}

function withDefaults(handle: OwnerHandle, object: StoredObject): StoredObject {
  const { kind, defaults }: Hooks = handle.controller;
  if (!defaults) return object;
  return during(handle.target('defaults'), 'evaluate', () =>
    freeze(edited(kind, object, 'defaults', defaults)),
  ) as StoredObject;
}

/** Gives the migrated owner, if it differs. Where the write is left for later, the syncers still see the new form. */
async function saveMigration(scope: Scope, handle: OwnerHandle, migrate: DraftHook): Promise<StoredObject | undefined> {
  const { stored, controller } = handle;
  const { object, change, withheld } = await converge(scope, handle.target('migrate'), {
    from: stored,
    desire(current) {
      if (current?.metadata.uid !== stored.metadata.uid || current.metadata.deletionTimestamp) throw new OwnerChanged();
      return edited(controller.kind, current, 'migrate', migrate);
    },
  });
  if (change) scope.changed(change, stored);
  if (!object || object === stored) return withheld?.object as StoredObject | undefined;
  handle.rebase(object);
  return object;
}

export function edited(kind: KindInfo, object: StoredObject, name: string, hook: DraftHook): KubeObject {
  return editDraft(object, kind.blank, (draft) => callSync(name, () => hook(draft as Draft<KubeObject>)));
}
