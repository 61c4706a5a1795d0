// Every stable kind that Kubernetes 1.34 stores.
export * from './builtin/access.js';
export * from './builtin/api-server.js';
export * from './builtin/core.js';
export * from './builtin/hardware.js';
export * from './builtin/network.js';
export * from './builtin/workloads.js';
