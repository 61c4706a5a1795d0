import { serve } from './endpoints.js';
import type { Metrics } from './metrics.js';

/** The ports that a manager listens on. They are useful when an address asked for port 0. */
export interface Ports {
  readonly metrics?: number | undefined;
  readonly health?: number | undefined;
}

interface Subject {
  readonly metrics: Metrics;
  /** Each gives what is wrong, if anything. */
  readonly unhealthy: () => string | undefined;
  readonly unready: () => string | undefined;
}

/** Opens the ports that have an address. One address can serve both. */
export async function openPorts(
  { metricsAddress, healthAddress }: { metricsAddress?: string | undefined; healthAddress?: string | undefined },
  { metrics, unhealthy, unready }: Subject,
): Promise<Ports & { close: () => Promise<void> }> {
  const probe = (fault: () => string | undefined) => () => {
    const body = fault();
    return Promise.resolve({ status: body === undefined ? 200 : 500, body: `${body ?? 'ok'}\n` });
  };
  const probes = { '/healthz': probe(unhealthy), '/readyz': probe(unready) };
  const scrape = { '/metrics': async () => ({ status: 200, ...(await metrics.render()) }) };
  const isShared = metricsAddress === healthAddress;

  const forMetrics =
    metricsAddress === undefined ? undefined : await serve(metricsAddress, { ...scrape, ...(isShared && probes) });
  try {
    const forHealth = healthAddress === undefined || isShared ? undefined : await serve(healthAddress, probes);
    const close = async (): Promise<void> => void (await Promise.all([forMetrics?.close(), forHealth?.close()]));
    return { metrics: forMetrics?.port, health: (isShared ? forMetrics : forHealth)?.port, close };
  } catch (error) {
    await forMetrics?.close();
    throw error;
  }
}
