import type { ConnectOptions } from '../../engine/connections.js';
import type { ClusterFlags } from '../flags.js';

export function connectOptions({ kubeconfig, context, clusterKubeconfig }: ClusterFlags): ConnectOptions {
  return { kubeConfig: kubeconfig, context, clusters: clusterKubeconfig };
}
