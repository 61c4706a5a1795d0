import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { setTimeout as pause } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { readKubeConfig } from '../../src/testing/control-plane/kubeconfig.js';
import { lines } from '../faults/harness/wire.js';
import { pathOf } from './admin.js';
import { admin, cluster, type Json } from './cluster.js';

/**
 * Gives a function that returns a namespace's objects as a watch last saw them, until the test ends. That may lag
 * behind the server, but it costs nothing to poll, while listing many objects over and over keeps a core busy.
 */
export function follow(kind: Json, namespace: string): () => Json[] {
  const { server, ca, token } = readKubeConfig(cluster.kubeConfig);
  const path = pathOf(kind, { namespace });
  const ending = new AbortController();
  const options = { ca, headers: { authorization: `Bearer ${token}` }, agent: false, signal: ending.signal };
  let objects = new Map<string, Json>();

  async function listAndWatch() {
    const { items, metadata } = await admin.request('GET', path);
    const type = { apiVersion: kind.apiVersion, kind: kind.kind };
    objects = new Map(items.map((item: Json) => [item.metadata.name, { ...type, ...item }]));
    const watch = get(`${server}${path}?watch=true&resourceVersion=${metadata.resourceVersion}`, options);
    watch.on('error', () => undefined);
    const [response] = (await once(watch, 'response')) as [IncomingMessage];
    for await (const line of lines(response)) {
      const { type, object } = JSON.parse(String(line));
      if (type === 'DELETED') objects.delete(object.metadata.name);
      else if (type === 'ADDED' || type === 'MODIFIED') objects.set(object.metadata.name, object);
    }
  }

  // The server ends a watch that falls behind.
  const running = (async () => {
    while (!ending.signal.aborted) await listAndWatch().catch(() => pause(10));
  })();
  onTestFinished(() => (ending.abort(), running));
  return () => [...objects.values()];
}
