import type { Container } from 'kube-syncer';
import type { TidbNGMonitoring } from '../../schemas/tidb-ng-monitoring.js';
import { component, nameOf, port, settingsOf } from './settings.js';
import { hasTls, tlsFolder, type Cluster } from './tls.js';

const configFolder = '/etc/ng-monitoring';
const dataFolder = '/var/lib/ng-monitoring';
export const configFileName = 'ng-monitoring.toml';

function imageOf(owner: TidbNGMonitoring): string | undefined {
  const { baseImage, image, version } = settingsOf(owner);
  if (!baseImage) return image;
  return version ? `${baseImage}:${version}` : baseImage;
}

function startScript(owner: TidbNGMonitoring, { metadata: tidb }: Cluster): string {
  const { clusterDomain, retentionPeriod } = settingsOf(owner);
  const domain = clusterDomain ? `.svc.${clusterDomain}` : '';
  return [
    'exec /ng-monitoring-server',
    `--pd.endpoints ${tidb.name}-pd.${tidb.namespace}:2379`,
    `--advertise-address \${POD_NAME}.${nameOf(owner)}.${owner.metadata.namespace}${domain}:${port}`,
    `--config ${configFolder}/${configFileName}`,
    `--storage.path ${dataFolder}`,
    ...(retentionPeriod ? [`--retention-period ${retentionPeriod}`] : []),
  ].join(' ');
}

/** Storage is requested beside CPU and memory, but belongs to the claim. */
function withoutStorage(quantities: Readonly<Record<string, number | string>> = {}): Record<string, string> {
  const entries = Object.entries(quantities).filter(([resource]) => resource !== 'storage');
  return Object.fromEntries(entries.map(([resource, quantity]) => [resource, String(quantity)]));
}

export function serverContainer(owner: TidbNGMonitoring, tidb: Cluster): Container {
  const { env = [], storageVolumes = [], additionalVolumeMounts = [], ...settings } = settingsOf(owner);
  const ownEnv = [
    { name: 'HEADLESS_SERVICE_NAME', value: nameOf(owner) },
    { name: 'POD_NAME', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
  ];
  return {
    name: component,
    image: imageOf(owner),
    imagePullPolicy: settings.imagePullPolicy,
    command: ['/bin/sh', '-c', startScript(owner, tidb)],
    ports: [{ name: component, containerPort: port, protocol: 'TCP' }],
    env: [...ownEnv, ...env.filter(({ name }) => !ownEnv.some((own) => own.name === name))],
    envFrom: settings.envFrom,
    resources: { requests: withoutStorage(settings.requests), limits: withoutStorage(settings.limits) },
    volumeMounts: [
      { name: 'config', mountPath: configFolder, readOnly: true },
      { name: component, mountPath: dataFolder },
      ...storageVolumes.flatMap(({ name, mountPath }) =>
        mountPath ? [{ name: `${component}-${name}`, mountPath }] : [],
      ),
      ...(hasTls(tidb) ? [{ name: 'tc-client-tls', mountPath: tlsFolder, readOnly: true }] : []),
      ...additionalVolumeMounts,
    ],
  };
}
