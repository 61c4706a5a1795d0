import { describeObject, groupKind } from '../../kinds/kind.js';
import type { KubeObject } from '../../kinds/wire.js';
import { merge } from '../../patch/merge.js';
import { resourceFields } from '../../schema/fields.js';
import { KubeSyncerError } from '../../support/errors.js';
import { isObject, valueAt } from '../../support/json.js';
import { askForList } from '../ask.js';
import { placedId } from '../target.js';
import { hasKeepMark } from '../writes/keep-mark.js';
import { accessToChildren, observeChild, syncOwned, writesOwner } from './child.js';
import { locate, named, type Named } from './location.js';
import type { StepContext, StepSetting, Verb } from './verb.js';

/** The kinds that other objects of a bundle cannot be created without. */
const goFirst = new Set(['Namespace', 'CustomResourceDefinition.apiextensions.k8s.io']);

export const applies: Verb = {
  access: (declaration) => (declaration.kinds ?? []).flatMap((kind) => accessToChildren(declaration, kind)),
  writesOwner: (declaration, ownerKind) => writesOwner(declaration, ownerKind, declaration.kinds ?? []),
  output: (outputs) => outputs.filter((output) => output !== undefined),
  children: {
    kinds: ({ kinds = [] }) => kinds,
    targetOf: (setting, context) => locateObject(setting, context).target,
  },

  /** Checks every object, so that a faulty bundle is refused before any of it is written. */
  batches(setting, context) {
    const objects = askForList('objects', () => setting.step.declaration.objects?.(context)).map(identified);
    const seen = new Set<string>();
    for (const item of objects.map((object) => setting.scope.secrets.learn(object))) {
      const { target } = locateObject(setting, { ...context, item });
      rejectUnknownMetadata(item);
      if (seen.has(placedId(target))) throw new KubeSyncerError(`objects has ${target.object} twice`);
      seen.add(placedId(target));
    }
    const goesFirst = (object: KubeObject): boolean => goFirst.has(groupKind(object));
    return [objects.filter(goesFirst), objects.filter((object) => !goesFirst(object))];
  },

  run(run, context) {
    // The object's identity is the target's, and the rest of what a server adds is not the bundle's to set.
    const { apiVersion, kind, status, metadata, ...content } = context.item as KubeObject;
    const { labels, annotations, finalizers } = metadata;
    const partial: object = { ...content, metadata: { labels, annotations, finalizers } };
    return syncOwned(run, context, {
      ...locateObject(run, context),
      isKept: hasKeepMark(run.step.declaration, context.item as KubeObject),
      mutate: (draft: object) => merge(draft, partial),
    });
  },

  observe: (run, context, why) => observeChild(run, locateObject(run, context), why),
};

function identified(object: unknown, position: number): KubeObject {
  const missing = [['apiVersion'], ['kind'], ['metadata', 'name']].find(
    (path) => typeof valueAt(object, path) !== 'string',
  );
  if (!isObject(object) || missing) throw new KubeSyncerError(`objects[${position}] has no ${missing?.join('.')}`);
  return object as KubeObject;
}

/** Only a part of the metadata is sent, so the server would never see content that was indented into it by mistake. */
function rejectUnknownMetadata(object: KubeObject): void {
  const known = resourceFields.metadata.properties;
  const unknown = Object.keys(object.metadata).find((field) => !Object.hasOwn(known, field));
  if (unknown !== undefined)
    throw new KubeSyncerError(`${describeObject(object, object.metadata)} has the unknown field metadata.${unknown}`);
}

function locateObject(setting: StepSetting, context: StepContext): Named {
  const { kinds = [], otherNamespaces } = setting.step.declaration;
  const object = context.item as KubeObject;
  const { name, namespace } = object.metadata;
  const subject = describeObject(object, object.metadata);
  const kind = kinds.find((listed) => listed.kind === object.kind && listed.apiVersion === object.apiVersion);
  if (!kind)
    throw new KubeSyncerError(`${subject} is a ${object.apiVersion} ${object.kind}, which kinds does not list`);

  const location = locate(setting, context, kind);
  if (!kind.namespaced || !namespace || namespace === location.namespace) return named(setting, location, name);
  if (!otherNamespaces || !askForList('otherNamespaces', () => otherNamespaces(context)).includes(namespace))
    throw new KubeSyncerError(
      `${subject} is outside the namespace ${location.namespace}; otherNamespaces can allow that`,
    );
  return named(setting, { ...location, namespace }, name);
}
