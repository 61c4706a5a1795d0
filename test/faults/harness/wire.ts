import type { ServerResponse } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';

const reasons: Record<number, string> = {
  401: 'Unauthorized',
  410: 'Expired',
  429: 'TooManyRequests',
  500: 'InternalError',
};

function status(code: number) {
  const reason = reasons[code];
  return { kind: 'Status', apiVersion: 'v1', status: 'Failure', message: `injected fault: ${reason}`, reason, code };
}

/** How a watch learns that its resourceVersion is too old. */
export const expiredEvent = `${JSON.stringify({ type: 'ERROR', object: status(410) })}\n`;

export function refuse(response: ServerResponse, code: number) {
  response.writeHead(code, { 'content-type': 'application/json', ...(code === 429 && { 'retry-after': '1' }) });
  response.end(JSON.stringify(status(code)));
}

/** Sends two chunks, cut inside the first character of several bytes, or in the middle if there is none. */
export async function writeSplit(response: ServerResponse, bytes: Buffer) {
  const continuation = bytes.findIndex((byte) => byte >> 6 === 0b10);
  const cut = continuation < 0 ? bytes.length >> 1 : continuation;
  response.write(bytes.subarray(0, cut));
  await delay(5);
  response.write(bytes.subarray(cut));
}

/** A whole stream. The `buffer` of node:stream/consumers goes through a Blob, which costs several times as much. */
export async function bodyOf(stream: AsyncIterable<Buffer>) {
  const chunks: Buffer[] = [];
  for await (const chunk of stream) chunks.push(chunk);
  return Buffer.concat(chunks);
}

/** The whole lines of a stream, each with its line break. */
export async function* lines(stream: AsyncIterable<Buffer>) {
  let pending = Buffer.alloc(0);
  for await (const chunk of stream) {
    pending = Buffer.concat([pending, chunk]);
    for (let end; (end = pending.indexOf('\n') + 1) > 0; pending = pending.subarray(end))
      yield pending.subarray(0, end);
  }
}
