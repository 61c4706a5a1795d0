export { startControlPlane } from './control-plane/index.js';
export type { AuditedRequest, ControlPlane, ControlPlaneOptions } from './control-plane/index.js';
export { FakeClock } from './fake-clock.js';
