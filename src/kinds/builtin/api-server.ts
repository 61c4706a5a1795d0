import type * as k8s from '@kubernetes/client-node';
import type { Schema } from '../../schema/schema.js';
import type { Wire } from '../wire.js';
import { clusterScoped, namespaced } from './define.js';

export interface APIService extends Wire<k8s.V1APIService> {}
export const APIService = clusterScoped<APIService>()('apiregistration.k8s.io/v1', 'APIService', 'apiservices', {
  blank: { spec: {} },
});

// client-node renames a schema's keywords, so the versions have a type of our own.
interface CrdVersion extends Wire<Omit<k8s.V1CustomResourceDefinitionVersion, 'schema'>> {
  schema?: { openAPIV3Schema?: Schema | undefined } | undefined;
}
interface CrdSpec extends Wire<Omit<k8s.V1CustomResourceDefinitionSpec, 'versions'>> {
  versions: CrdVersion[];
}
export interface CustomResourceDefinition extends Wire<Omit<k8s.V1CustomResourceDefinition, 'spec'>> {
  spec: CrdSpec;
}
export const CustomResourceDefinition = clusterScoped<CustomResourceDefinition>()(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
  { blank: { spec: { versions: [] } } },
);

export interface EventsV1Event extends Wire<k8s.EventsV1Event> {}
export const EventsV1Event = namespaced<EventsV1Event>()('events.k8s.io/v1', 'Event', 'events');

export interface FlowSchema extends Wire<k8s.V1FlowSchema> {}
export const FlowSchema = clusterScoped<FlowSchema>()('flowcontrol.apiserver.k8s.io/v1', 'FlowSchema', 'flowschemas', {
  blank: { spec: {} },
});

export interface Lease extends Wire<k8s.V1Lease> {}
export const Lease = namespaced<Lease>()('coordination.k8s.io/v1', 'Lease', 'leases', { blank: { spec: {} } });

export interface PriorityLevelConfiguration extends Wire<k8s.V1PriorityLevelConfiguration> {}
export const PriorityLevelConfiguration = clusterScoped<PriorityLevelConfiguration>()(
  'flowcontrol.apiserver.k8s.io/v1',
  'PriorityLevelConfiguration',
  'prioritylevelconfigurations',
  { blank: { spec: {} } },
);
