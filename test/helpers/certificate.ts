import { generateKeyPairSync, sign } from 'node:crypto';

function der(tag: number, ...parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const { length } = content;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), content]);
}

const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const hex = (text: string) => Buffer.from(text, 'hex');
const oid = (text: string) => der(0x06, hex(text));
const ecdsaWithSha256 = sequence(oid('2a8648ce3d040302'));
const commonName = (name: string) => sequence(der(0x31, sequence(oid('550403'), der(0x0c, Buffer.from(name)))));
const loopbackAddresses = [der(0x87, hex('7f000001')), der(0x87, hex('1'.padStart(32, '0')))];
const isAuthority = sequence(oid('551d13'), der(0x04, sequence(der(0x01, hex('ff')))));

/** A self-signed certificate for a DNS name and, unless told otherwise, 127.0.0.1 and ::1. Node cannot make one itself. */
export function selfSigned(name: string, { loopback = true } = {}) {
  return certificate(name, { loopback });
}

/** A certificate that an authority has signed, or by default its own key. */
export function certificate(
  name: string,
  options: { loopback?: boolean; authority?: boolean; issuer?: { name: string; key: string } },
) {
  const { loopback = true, authority = false, issuer } = options;
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const validity = sequence(der(0x17, Buffer.from('200101000000Z')), der(0x18, Buffer.from('99991231235959Z')));
  const names = sequence(der(0x82, Buffer.from(name)), ...(loopback ? loopbackAddresses : []));
  const content = sequence(
    der(0xa0, der(0x02, hex('02'))),
    der(0x02, hex('01')),
    ecdsaWithSha256,
    commonName(issuer?.name ?? name),
    validity,
    commonName(name),
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(authority ? isAuthority : sequence(oid('551d11'), der(0x04, names)))),
  );
  const signature = sign('sha256', content, issuer?.key ?? privateKey);
  const signed = sequence(content, ecdsaWithSha256, der(0x03, hex('00'), signature));
  const lines = signed.toString('base64').replace(/.{1,64}/g, '$&\n');
  return {
    cert: `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`,
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
