import { certificate } from '../../src/testing/control-plane/certificate.js';

export { certificate };

/** A self-signed certificate for a DNS name and, unless told otherwise, 127.0.0.1 and ::1. */
export function selfSigned(name: string, { loopback = true } = {}) {
  return certificate(name, { loopback });
}
