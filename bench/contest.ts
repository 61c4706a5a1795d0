import { medians, perOwner, type Contender, type Figures, type Results, type Scenario, type Sheet } from './figures.js';
import { replayFloor } from './floor.js';
import type { Command } from './operator-process.js';
import type { Options } from './options.js';
import { outcomeOf, Referee } from './outcome.js';
import { Trial } from './scenarios.js';
import { Stage, type Setting } from './stage.js';

/** How to run a contender. The floor has no program. */
export interface Entry {
  readonly name: Contender;
  readonly scenarios: readonly Scenario[];
  readonly command?: Command;
  /** Takes the place of `command` in the cold convergence. */
  readonly profiled?: Command;
}

/** Runs the contenders in turn. */
export class Contest {
  kubernetesVersion = '';
  readonly #referee = new Referee();

  constructor(private readonly options: Options) {}

  async compare(entries: readonly Entry[]): Promise<Results> {
    const { rounds } = this.options;
    const sheets = entries.map((entry) => ({ entry, rounds: [] as Sheet[] }));
    for (let round = 1; round <= rounds; round++) {
      for (const sheet of sheets) sheet.rounds.push(await this.#round(sheet.entry, `Round ${round} of ${rounds}`));
    }
    return Object.fromEntries(sheets.map(({ entry, rounds }) => [entry.name, medians(rounds)]));
  }

  /** The idle operator has one owner, so that what loads on first use is not put down to the others. */
  async scale(command: Command, scaledOwners: number): Promise<Sheet> {
    const converge = (owners: number): Promise<Figures> =>
      this.#onStage({ owners }, async (stage) => {
        const trial = new Trial(stage, command, this.options.workers);
        const figures = await announce(`Scale: ours, ${owners} owners`, () => trial.cold());
        await trial.stop();
        return { owners, ...figures };
      });
    const idle = await converge(1);
    const base = perOwner(await converge(this.options.owners), idle);
    return { idle, base, scaled: perOwner(await converge(scaledOwners), idle) };
  }

  // Scenarios that need settled owners follow the cold convergence. Each that is a cold start has a plane of its own.
  async #round({ name, scenarios, command, profiled }: Entry, label: string): Promise<Sheet> {
    const { owners, workers, secretsMb } = this.options;
    const sheet: Sheet = {};
    const record = async (scenario: Scenario, measure: () => Promise<Figures>): Promise<void> => {
      if (scenarios.includes(scenario)) sheet[scenario] = await announce(`${label}: ${name}, ${scenario}`, measure);
    };
    const refereed = (setting: Setting, play: (stage: Stage) => Promise<void>): Promise<void> =>
      this.#onStage(setting, async (stage) => {
        await play(stage);
        this.#referee.check(name, await outcomeOf(stage));
      });
    if (!command) {
      await refereed({ owners }, (stage) => record('cold', () => replayFloor(stage, workers)));
      return sheet;
    }

    const tried = (setting: Setting, play: (trial: Trial) => Promise<void>): Promise<void> =>
      refereed(setting, async (stage) => {
        const trial = new Trial(stage, command, workers);
        await play(trial);
        await trial.stop();
      });
    if (scenarios.some((scenario) => scenario !== 'busyRepair' && scenario !== 'secrets')) {
      await tried({ owners }, async (trial) => {
        await record('cold', () => trial.cold(profiled));
        if (!sheet.cold) await trial.cold(profiled);
        for (const next of ['resync', 'repair', 'restart'] as const) await record(next, () => trial[next]());
      });
    }
    if (scenarios.includes('busyRepair'))
      await tried({ owners }, (trial) => record('busyRepair', () => trial.busyRepair()));
    if (scenarios.includes('secrets'))
      await tried({ owners, secretsMb }, (trial) => record('secrets', () => trial.cold()));
    return sheet;
  }

  #onStage<T>(setting: Setting, work: (stage: Stage) => Promise<T>): Promise<T> {
    return Stage.use(setting, (stage) => {
      this.kubernetesVersion = stage.plane.version;
      return work(stage);
    });
  }
}

/** Shows each measurement as it comes, so that the spread between rounds can be seen. */
async function announce(label: string, measure: () => Promise<Figures>): Promise<Figures> {
  process.stderr.write(`${label}: `);
  const figures = await measure();
  const { seconds, p99Ms, cpuSeconds, peakMemoryMb, requests } = figures;
  const parts = [
    seconds === undefined ? `p99 ${p99Ms?.toFixed(1)} ms` : `${seconds.toFixed(2)} s`,
    ...(cpuSeconds === undefined ? [] : [`${cpuSeconds.toFixed(2)} s of CPU`, `${peakMemoryMb?.toFixed(0)} MB`]),
    `${requests} requests`,
  ];
  console.error(parts.join(', '));
  return figures;
}
