// Node cannot make a certificate, and the library that the webhooks use would load reflect-metadata into users' tests.
import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const { length } = content;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const hex = (text: string): Buffer => Buffer.from(text, 'hex');
const oid = (text: string): Buffer => der(0x06, hex(text));
const commonName = (name: string): Buffer => sequence(der(0x31, sequence(oid('550403'), der(0x0c, Buffer.from(name)))));

interface CertificateOptions {
  /** DNS names beside the subject's own. */
  readonly aliases?: readonly string[];
  /** Whether it is also for 127.0.0.1 and ::1, as it is by default. */
  readonly loopback?: boolean;
  /** An authority's certificate is for no host. */
  readonly authority?: boolean;
  /** The authority that signs it. By default its own key does. */
  readonly issuer?: { readonly name: string; readonly key: string };
}

/** A P-256 certificate for a DNS name that never expires, and its key, both as PEM. */
export function certificate(name: string, options: CertificateOptions = {}): { cert: string; key: string } {
  const { aliases = [], loopback = true, authority = false, issuer } = options;
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ecdsaWithSha256 = sequence(oid('2a8648ce3d040302'));
  const validity = sequence(der(0x17, Buffer.from('200101000000Z')), der(0x18, Buffer.from('99991231235959Z')));
  const hosts = sequence(
    ...[name, ...aliases].map((host) => der(0x82, Buffer.from(host))),
    ...(loopback ? ['7f000001', '1'.padStart(32, '0')] : []).map((address) => der(0x87, hex(address))),
  );
  const extension = authority
    ? sequence(oid('551d13'), der(0x04, sequence(der(0x01, hex('ff')))))
    : sequence(oid('551d11'), der(0x04, hosts));
  const content = sequence(
    der(0xa0, der(0x02, hex('02'))),
    der(0x02, hex('01'), randomBytes(8)),
    ecdsaWithSha256,
    commonName(issuer?.name ?? name),
    validity,
    commonName(name),
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(extension)),
  );
  const signature = sign('sha256', content, issuer?.key ?? privateKey);
  return {
    cert: new X509Certificate(sequence(content, ecdsaWithSha256, der(0x03, hex('00'), signature))).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
