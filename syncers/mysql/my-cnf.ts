type Settings = Readonly<Record<string, string | number>>;

const builtIn: Settings = {
  // Replication
  'binlog-format': 'ROW',
  'enforce-gtid-consistency': 'on',
  'expire-logs-days': 14,
  'gtid-mode': 'on',
  'log-bin': '/var/lib/mysql/mysql-bin',
  'log-slave-updates': 'on',
  master_info_repository: 'TABLE',
  'read-only': 'on',
  'relay-log-info-repository': 'TABLE',
  'relay-log-recovery': 'on',
  'skip-slave-start': 'on',
  'sync-binlog': 1,

  // Limits
  'key-buffer-size': '32M',
  'max-allowed-packet': '16M',
  'max-connect-errors': 1_000_000,
  'max-connections': 500,
  'max-heap-table-size': '32M',
  'open-files-limit': 65_535,
  'query-cache-size': 0,
  'query-cache-type': 0,
  'table-definition-cache': 4096,
  'table-open-cache': 4096,
  'thread-cache-size': 50,
  'tmp-table-size': '32M',

  // Storage and SQL
  'character-set-server': 'utf8mb4',
  'collation-server': 'utf8mb4_unicode_ci',
  'default-storage-engine': 'InnoDB',
  'innodb-file-per-table': 1,
  'innodb-flush-log-at-trx-commit': 2,
  'innodb-flush-method': 'O_DIRECT',
  'innodb-log-files-in-group': 2,
  'myisam-recover-options': 'FORCE,BACKUP',
  'sql-mode': [
    'STRICT_TRANS_TABLES',
    'ERROR_FOR_DIVISION_BY_ZERO',
    'NO_AUTO_CREATE_USER',
    'NO_AUTO_VALUE_ON_ZERO',
    'NO_ENGINE_SUBSTITUTION',
    'NO_ZERO_DATE',
    'NO_ZERO_IN_DATE',
    'ONLY_FULL_GROUP_BY',
  ].join(','),
  'sysdate-is-now': 1,
};

/** The server's configuration file. The order is fixed, since any change of the text restarts the pods. */
export function myCnf(sized: Settings, custom: Settings = {}): string {
  const lines = [
    '[mysqld]',
    'skip-host-cache',
    'skip-name-resolve',
    ...sortedLines(without(builtIn, custom)),
    ...sortedLines({ ...without(sized, custom), ...custom }),
    '!includedir /etc/mysql/conf.d',
  ];
  return `${lines.join('\n')}\n`;
}

function sortedLines(settings: Settings): string[] {
  return Object.keys(settings)
    .sort()
    .map((key) => `${key} = ${settings[key]}`);
}

/** MySQL reads "-" and "_" in a key alike. */
function without(settings: Settings, overrides: Settings): Settings {
  const dashed = (key: string): string => key.replaceAll('_', '-');
  const overridden = new Set(Object.keys(overrides).map(dashed));
  return Object.fromEntries(Object.entries(settings).filter(([key]) => !overridden.has(dashed(key))));
}
