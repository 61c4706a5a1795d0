import { parseQuantity } from 'kube-syncer';

const Mi = 1024 ** 2;
const Gi = 1024 ** 3;

/** The settings that follow from the server's memory and, with a claim, its storage. */
export function sizedSettings(memory: string | number, storage?: string | number): Record<string, string> {
  const bytes = parseQuantity(memory);
  return {
    'innodb-buffer-pool-size': formatSize(bufferPoolSize(bytes)),
    'innodb-log-file-size': formatSize(logFileSize(bytes)),
    ...(storage !== undefined && binlogSettings(parseQuantity(storage))),
  };
}

function bufferPoolSize(memory: number): number {
  if (memory < Gi) return 128 * Mi;
  return memory * (memory <= 4 * Gi ? 0.5 : 0.75);
}

function logFileSize(memory: number): number {
  if (memory < Gi) return 48 * Mi;
  if (memory <= 4 * Gi) return 128 * Mi;
  if (memory <= 8 * Gi) return 512 * Mi;
  return memory <= 16 * Gi ? Gi : 2 * Gi;
}

function binlogSettings(storage: number): Record<string, string> {
  const isSmall = storage < 2 * Gi;
  const space = storage / (isSmall ? 3 : 2);
  return {
    'binlog-space-limit': formatSize(space),
    'max-binlog-size': formatSize(Math.min(space / (isSmall ? 3 : 4), Gi)),
  };
}

/** MySQL takes no fractions, so 1.5Gi is 1536M. The least is 1M, since a limit of 0 means none. */
function formatSize(bytes: number): string {
  const mebibytes = Math.max(1, Math.floor(bytes / Mi));
  return mebibytes % 1024 === 0 ? `${mebibytes / 1024}G` : `${mebibytes}M`;
}
