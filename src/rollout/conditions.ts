import type { Judgement } from '../engine/pass/report.js';
import type { Amendment } from '../engine/restraint.js';
import type { Refusal } from './budget.js';
import { signatureOf, type Meeting } from './course.js';
import { conditionOf } from './forecast.js';
import type { Guard } from './guard.js';

// What an owner's conditions say of a rollout. Only the operator records a version, so a `sync` says none of this.

type VersionedMeeting = Meeting & { readonly version: string };

/** Ends the message of a true `Ready` condition with the version. */
export function signing(version: string): Amendment {
  return (judgement) =>
    judgement.ready === true ? { ...judgement, message: judgement.message + signatureOf(version) } : judgement;
}

/** Also says what the guard holds back. A held owner keeps the `Ready` condition that the old version gave it. */
export function showingHold(meeting: VersionedMeeting, guard: Guard, refusal: Refusal | undefined): Amendment {
  const { controller, version } = meeting;
  return (judgement, current) => {
    const held = explainHold(meeting, guard, refusal);
    const ready = conditionOf(controller, current, 'Ready');
    // An owner that was paused has no verdict of the old version to keep.
    if (!guard.isHeld || !ready || ready.status === 'Unknown') return { ...signing(version)(judgement, current), held };
    const abnormal = (['Stalled', 'Reconciling'] as const).find((type) => conditionOf(controller, current, type));
    return { ready: ready.status, reason: ready.reason, message: ready.message, abnormal, held };
  };
}

/** What waits, and why. */
export function explainHold(
  { version, controller, owner }: VersionedMeeting,
  { unapproved, withheld, isHeld }: Guard,
  refusal: Refusal | undefined,
): Judgement['held'] {
  if (unapproved.length > 0) {
    const { name, namespace } = owner.metadata;
    const command = `kube-syncer approve ${controller.kind.plural}/${name}${namespace ? ` -n ${namespace}` : ''}`;
    const message = `Version ${version} would ${unapproved.join(', ')}. That deletes data, and waits for: ${command}`;
    return { reason: 'AwaitingApproval', message };
  }
  if (!isHeld) return undefined;
  const { reason = 'AwaitingTurn', message = 'It waits for its turn' } = refusal ?? {};
  const what = withheld.length > 0 ? `would ${withheld.join(', ')}` : 'may do more than a plan can show';
  return { reason, message: `Version ${version} ${what}. ${message}` };
}
