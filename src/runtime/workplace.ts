import type { Feeds } from '../cache/feeds.js';
import type { Connections } from '../engine/connections.js';
import type { Memory } from '../engine/scope.js';
import type { Clock } from '../support/clock.js';
import type { Logger } from '../support/logger.js';

/** What the controllers of one shift share. */
export interface Workplace {
  readonly operator: string;
  readonly namespaces: readonly string[] | undefined;
  readonly connections: Connections;
  readonly feeds: Feeds;
  readonly memory: Memory;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Whether a key belongs to this shift's shard. */
  readonly isMine: (key: string) => boolean;
  /** Aborts when all work has to stop at once. */
  readonly halt: AbortSignal;
  /** Called before every write. Throws once this replica may no longer make one. */
  readonly fence: () => void;
}
