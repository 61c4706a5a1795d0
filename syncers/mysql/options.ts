const { env } = process;

/** The operator's own settings, which apply to every cluster. */
export const options = {
  sidecarImage: env.MYSQL_SIDECAR_IMAGE || 'quay.io/presslabs/mysql-operator-sidecar:0.2.10',
  exporterImage: env.MYSQL_EXPORTER_IMAGE || 'prom/mysqld-exporter:v0.11.0',
  imagePullPolicy: env.MYSQL_IMAGE_PULL_POLICY || 'IfNotPresent',
  imagePullSecret: env.MYSQL_IMAGE_PULL_SECRET,
  orchestratorUri: env.ORCHESTRATOR_URI ?? '',
  topologyUser: env.ORC_TOPOLOGY_USER ?? '',
  topologyPassword: env.ORC_TOPOLOGY_PASSWORD ?? '',
};

/** The server's image for each `mysqlVersion`. */
export const mysqlImages = new Map([
  ['5.7', 'percona@sha256:c8b69b3c753cb04f1cbf8a4a1f295f51675761ee6368a47808a5205e2d45cfeb'],
  ['5.7-centos', 'percona@sha256:b3b7fb177b416563c46fe012298e042ec1607cc0539ce6014146380b0d27b08c'],
]);
