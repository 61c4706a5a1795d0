import { describeObject } from '../../kinds/kind.js';
import { summarizeStaging } from '../../rollout/staging.js';
import { messageOf } from '../../support/errors.js';
import { announce } from '../cluster/connect.js';
import { Workspace } from '../cluster/workspace.js';
import { exitCodes } from '../failure.js';
import type { Format, OwnerFlags } from '../flags.js';
import { loadOperator } from '../load.js';
import { formatCrdPlan, planCrds } from '../plan/crds.js';
import { passEntry, planGiven, type PlanEntry } from '../plan/entries.js';
import { formatEntry, formatSummary, summaryOf } from '../plan/format.js';
import { readResources } from '../resources.js';
import { coloursFor, counted, note, noteError, print } from '../terminal.js';
import { formatValue } from '../../yaml/index.js';

export default async function plan(module: string, flags: OwnerFlags & { output?: Format }): Promise<number> {
  const operator = await loadOperator(module);
  const inputs = flags.filename && (await readResources(operator, flags.filename));
  const workspace = await Workspace.open(operator, flags);
  announce('Planning against', workspace.connections);

  const errors: string[] = [];
  const onError = (error: unknown): void => {
    errors.push(messageOf(error));
    noteError(messageOf(error));
  };
  const colours = coloursFor(process.stdout);
  const crds = await planCrds(workspace).catch((error: unknown) => {
    onError(error);
    return [];
  });
  for (const crd of crds) {
    if (!flags.output) print(formatCrdPlan(crd, colours));
    if (crd.refused) noteError(crd.refused);
  }

  const planned = inputs
    ? await planGiven(workspace, await workspace.apply(await workspace.place(inputs), { dryRun: true }))
    : workspace.each('Planning', await workspace.liveJobs(onError), (job) => passEntry(workspace, job));

  const entries: PlanEntry[] = [];
  for await (const entry of planned) {
    entries.push(entry);
    if (!flags.output) print(formatEntry(entry, colours));
    for (const problem of [entry.error, ...entry.changes.map(({ refused }) => refused)])
      if (problem) noteError(entry.controller ? `${describeObject(entry, entry)}: ${problem}` : problem);
  }

  const summary = summaryOf(entries, crds, errors.length);
  const staging = summarizeStaging(operator, entries);
  if (flags.output) print(formatValue({ summary, crds, items: entries, errors }, flags.output));
  else print(formatSummary(summary, entries, colours) + (staging ? `${staging}\n` : ''));
  const owners = entries.filter(({ controller, state }) => controller && state !== 'not selected');
  note(`${counted(owners.length, 'owner')} planned`);
  if (summary.errors + summary.refused > 0) return exitCodes.error;
  return [...crds, ...entries].some(({ changes }) => changes.length > 0) ? exitCodes.changes : exitCodes.fine;
}
