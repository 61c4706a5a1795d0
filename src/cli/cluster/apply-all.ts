import { describeObject } from '../../kinds/kind.js';
import { InvalidError } from '../failure.js';
import { print, printable } from '../terminal.js';
import type { InputObject } from '../../yaml/index.js';
import { describeRefusal, type Outcome, type Workspace } from './workspace.js';

/** Applies every object, or none if the server would refuse one. */
export async function applyAll(workspace: Workspace, inputs: readonly InputObject[]): Promise<Outcome[]> {
  const given = await workspace.place(inputs);
  rejectRefused(workspace, await workspace.apply(given, { dryRun: true }));
  const outcomes = await workspace.apply(given, { dryRun: false });
  for (const { object, applied } of outcomes)
    if (applied) print(printable(`${describeObject(object, object.metadata)} ${applied.operation}\n`));
  rejectRefused(workspace, outcomes);
  return outcomes;
}

function rejectRefused({ secrets }: Workspace, outcomes: readonly Outcome[]): void {
  const refusals = outcomes.flatMap((one) => (one.refused ? describeRefusal(one, one.refused, secrets) : []));
  if (refusals.length > 0) throw new InvalidError(refusals);
}
