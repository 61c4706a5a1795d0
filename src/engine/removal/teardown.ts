import type { Step } from '../../dsl/syncer.js';
import { groupKind } from '../../kinds/kind.js';
import type { Failure } from '../failure.js';
import type { Pass } from '../pass/pass.js';
import { verbOf } from '../verbs/index.js';
import type { Candidate, Unasked } from './candidate.js';
import type { Remainder, Remover } from './remover.js';
import { searchChildren, unseenBy, type Search } from './search.js';
import { foreseeChildren } from './wishes.js';

/** Removes what a deleted owner leaves and the garbage collector cannot know about, the latest syncer's first. */
export async function tearDown(remover: Remover): Promise<Remainder> {
  const { pass } = remover;
  const { scope, controller, owner, handle } = pass;
  const { steps } = controller;
  const isOrdered = controller.teardown === 'ordered';
  const lingering = new Set<Step>();
  const situation = { ...remover.situation(new Map()), lingering: isOrdered ? lingering : undefined };
  const leftovers = steps
    .toReversed()
    .flatMap((step) => verbOf(step.declaration).leftovers?.all({ scope, step, owner }, handle) ?? []);
  // Unless an order is asked for, a cluster that is down must not hold up the external clean-ups.
  if (!isOrdered) for (const candidate of leftovers.splice(0)) await remover.act(scope, candidate, situation);

  // From the server, since the cache may lack a child whose create was never answered.
  const search = await searchChildren(pass, [], 'server');
  const silence = silenceThatMatters(pass, search);
  // An order cannot be kept while some of the children are unknown.
  const isBlind = isOrdered && (silence !== undefined || search.postponed.length > 0);
  const stepOf = (one: Candidate): Step | undefined =>
    one.type === 'child' ? steps.find(({ key }) => key === one.annotation.syncer) : one.step;
  const position = (one: Candidate): number => steps.findIndex((step) => step === stepOf(one));
  const inOrder = isBlind ? [] : [...leftovers, ...search.children].sort((a, b) => position(b) - position(a));

  const left: Unasked[] = isBlind ? [...search.children] : [];
  const unseen = unseenBy(pass, search);
  let awaited: string | undefined;
  for (const candidate of inOrder) {
    const removal = await remover.act(scope, candidate, { ...situation, children: search.children, unseen });
    if (candidate.type !== 'child') continue;
    const isAwaited = isOrdered && removal === 'terminating';
    if (isAwaited || (typeof removal === 'object' && removal.mayPass)) left.push(candidate);
    if (!isAwaited) continue;
    awaited ??= `${candidate.target.object} is being deleted`;
    const step = stepOf(candidate);
    // A claim goes only after the pods that mount it, and their workload may be one of its needs.
    if (step && groupKind(candidate.object) !== 'PersistentVolumeClaim') lingering.add(step);
  }
  const remainder = remover.remainder(search, left);
  const [waiting, failure] = [awaited ?? remainder.waiting, remainder.failure ?? silence];
  return { ...remainder, waiting, failure, needsFinalizer: waiting !== undefined || failure !== undefined };
}

/** A cluster that is down holds up the owner's deletion, unless the owner is known to have nothing there. */
function silenceThatMatters(pass: Pass, { silent }: Search): Failure | undefined {
  const { controller, inventory } = pass;
  if (silent.size === 0) return undefined;
  const named = controller.steps.map((step) => foreseeChildren(pass, step, new Map()));
  const matters = [...silent].find(
    ([store]) =>
      inventory.entries.length === 0 || named.some((targets) => targets?.some((one) => one.store === store) ?? true),
  );
  return matters?.[1];
}
