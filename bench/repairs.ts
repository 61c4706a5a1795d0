import { setTimeout as pause } from 'node:timers/promises';
import { valueAt } from '../src/support/json.js';
import { percentile, type Figures } from './figures.js';
import { childKinds, pathOf } from './operators/manifests.js';
import { namespace, type Stage } from './stage.js';

const configMaps = pathOf(childKinds.ConfigMap, namespace);
const mostEdits = 200;
const restMs = 10;
const spoiled = 'edited by someone else';
const body = JSON.stringify([{ op: 'replace', path: '/data/my.cnf', value: spoiled }]);

/** Edits owners' ConfigMaps, and times each from the sending of the edit until a watch shows the repair. */
class Saboteur {
  readonly #pending = new Map<string, { isSpoiled: boolean; repaired: () => void }>();
  readonly #delays: number[] = [];
  #stopWatch: (() => void) | undefined;

  constructor(private readonly stage: Stage) {}

  async start(): Promise<this> {
    this.#stopWatch = await this.stage.watch(configMaps, (map) => {
      const edit = this.#pending.get(map.metadata.name);
      if (edit && valueAt(map, ['data', 'my.cnf']) === spoiled) edit.isSpoiled = true;
      else if (edit?.isSpoiled) edit.repaired();
    });
    return this;
  }

  async edit(owner: string): Promise<void> {
    const name = `${owner}-config`;
    const repair = new Promise<void>((repaired) => this.#pending.set(name, { isSpoiled: false, repaired }));
    const sentAt = performance.now();
    await Promise.all([
      this.stage.admin.send({ method: 'PATCH', path: `${configMaps}/${name}`, body }),
      repair.then(() => this.#delays.push(performance.now() - sentAt)),
    ]);
  }

  finish(): Figures {
    this.#stopWatch?.();
    const delays = this.#delays;
    return { edits: delays.length, medianMs: percentile(delays, 50), p99Ms: percentile(delays, 99) };
  }
}

/** One edit at a time, each for another owner. */
export async function timeIdleRepairs(stage: Stage): Promise<Figures> {
  const saboteur = await new Saboteur(stage).start();
  for (const { metadata } of stage.owners.slice(0, mostEdits)) {
    await saboteur.edit(metadata.name);
    await pause(restMs);
  }
  return saboteur.finish();
}

/**
 * Edits spread evenly over a cold start, each for the longest `Ready` owner that has had none. They do not wait for one
 * another, so a slow repair cannot hide the ones behind it.
 */
export async function timeBusyRepairs(stage: Stage, startOperator: () => void): Promise<Figures> {
  const saboteur = await new Saboteur(stage).start();
  const stride = Math.max(2, Math.floor(stage.owners.length / mostEdits));
  const ready: string[] = [];
  const edits: Promise<void>[] = [];
  const { allReady } = await stage.watchOwners((name) => {
    const target = ready.push(name) % stride === 0 ? ready[edits.length] : undefined;
    if (target !== undefined) edits.push(saboteur.edit(target).catch(stage.fail));
  });
  startOperator();
  await allReady;
  await Promise.all(edits);
  return saboteur.finish();
}
