import { convertUnpruned } from '../conversion/convert.js';
import type { Operator } from '../dsl/operator.js';
import { describeObject, groupOf } from '../kinds/kind.js';
import type { KubeObject } from '../kinds/wire.js';
import { formatFault, messageOf } from '../support/errors.js';
import { formatPath, getOwn, isObject, type JsonObject } from '../support/json.js';
import type { Logger } from '../support/logger.js';
import { admit, type Admission, type AdmissionRequest, type AdmissionServices } from './admission.js';
import { hooksOf, operationsOf, pathOfHook, type Hook } from './configurations.js';
import { conversionPath } from './endpoint.js';
import type { Route } from './server.js';
import { versionsFor } from './versions.js';

/** Translates between the API server's reviews and the operator's hooks and conversions. */
export function routesOf(operator: Operator, services: AdmissionServices): Map<string, Route> {
  const routes = new Map<string, Route>();
  for (const hook of hooksOf(operator)) {
    const answer = async (asked: JsonObject): Promise<JsonObject | undefined> => {
      const request = admissionRequest(hook, asked);
      return request && admissionResponse(hook, request, await admit(hook, request, services));
    };
    routes.set(pathOfHook(hook), { kind: 'AdmissionReview', answer });
  }
  const answer = (asked: JsonObject): JsonObject | undefined => conversionResponse(operator, asked, services.logger);
  return routes.set(conversionPath, { kind: 'ConversionReview', answer });
}

function isKubeObject(value: unknown): value is KubeObject {
  const { apiVersion, kind, metadata } = isObject(value) ? value : ({} as JsonObject);
  return typeof apiVersion === 'string' && typeof kind === 'string' && isObject(metadata);
}

function admissionRequest(hook: Hook, asked: JsonObject): AdmissionRequest | undefined {
  const operation = operationsOf(hook).find((one) => one === asked['operation']);
  const old = operation === 'CREATE' ? undefined : asked['oldObject'];
  const object = operation === 'DELETE' ? old : asked['object'];
  const kind = hook.stage === 'scale' ? 'Scale' : hook.declared.kind.kind;
  const isOfKind = (value: unknown): value is KubeObject => isKubeObject(value) && value.kind === kind;
  if (!operation || !isOfKind(object) || (operation !== 'CREATE' && !isOfKind(old))) return undefined;
  const [username, groups] = [getOwn(asked['userInfo'], 'username'), getOwn(asked['userInfo'], 'groups')];
  return {
    operation,
    object,
    old: old as KubeObject | undefined,
    user: {
      username: typeof username === 'string' ? username : '',
      groups: Array.isArray(groups) ? groups.map(String) : [],
    },
    dryRun: asked['dryRun'] === true,
  };
}

function admissionResponse({ declared }: Hook, { object }: AdmissionRequest, admission: Admission): JsonObject {
  const { allowed, warnings, patch, faults, failure } = admission;
  if (allowed && patch.length === 0) return { allowed, warnings };
  if (allowed) {
    return { allowed, warnings, patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') };
  }
  if (failure) return { allowed, warnings, status: { code: 500, reason: 'InternalError', message: failure } };

  // kubectl prints the details, one line for each cause, and other clients print the message.
  const { kind } = declared;
  const name = object.metadata.name || (object.metadata.generateName ?? '');
  const causes = faults.map(({ path, message }) => ({ reason: 'FieldValueInvalid', field: formatPath(path), message }));
  const subject = describeObject(kind, { namespace: object.metadata.namespace, name });
  const message = `${subject} is invalid: ${faults.map(formatFault).join('; ')}`;
  const details = { group: groupOf(kind), kind: kind.kind, name, causes };
  return { allowed, warnings, status: { code: 422, reason: 'Invalid', message, details } };
}

function conversionResponse(operator: Operator, asked: JsonObject, logger: Logger): JsonObject | undefined {
  const { objects, desiredAPIVersion: wanted } = asked;
  if (!Array.isArray(objects) || !objects.every(isKubeObject) || typeof wanted !== 'string') return undefined;
  try {
    const convertedObjects = objects.map((object) => convertUnpruned(versionsFor(operator, object), object, wanted));
    return { convertedObjects, result: { status: 'Success' } };
  } catch (error) {
    logger.error({ error: messageOf(error) }, 'A conversion failed');
    return { result: { status: 'Failure', message: messageOf(error) } };
  }
}
