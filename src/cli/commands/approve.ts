import type { Client } from '../../client/client.js';
import { describeObject } from '../../kinds/kind.js';
import type { StoredObject } from '../../kinds/wire.js';
import { diff } from '../../patch/diff.js';
import { awaitsApproval, recordsOf, withRecord, type Upgrade } from '../../rollout/record.js';
import { ConfigError, isApiError } from '../../support/errors.js';
import { announce, connectWithoutModule } from '../cluster/connect.js';
import { parseTarget } from '../cluster/find-kind.js';
import { findOwners } from '../cluster/find-owners.js';
import { exitCodes, InvalidError, reportFailure } from '../failure.js';
import type { ClusterFlags, NamespaceFlags } from '../flags.js';
import { counted, note, print, printable } from '../terminal.js';

type ApproveFlags = ClusterFlags & NamespaceFlags & { readonly all?: boolean };

const mostAttempts = 10;

export default async function approve(target: string, flags: ApproveFlags): Promise<number> {
  const { kind, name } = parseTarget(target);
  if ((name === undefined) !== (flags.all === true))
    throw new ConfigError(`name one owner, as in ${kind}/NAME, or pass ${kind} --all`);
  const connections = await connectWithoutModule(flags);
  announce('Writing to', connections);
  const { client } = connections.get();
  // As with kubectl, --all stays within the context's namespace unless it is told otherwise.
  const namespace = flags.namespace ?? (flags.allNamespaces ? undefined : [client.namespace]);
  const owners = await findOwners(client, target, { ...flags, namespace });

  let [approved, code]: [number, number] = [0, exitCodes.fine];
  for (const owner of owners) {
    const upgrades = await approveOwner(client, owner).catch((error: unknown) => void (code = reportFailure(error)));
    const subject = describeObject(owner, owner.metadata);
    for (const { version, deletes = [] } of upgrades ?? [])
      print(`${printable(`${subject}: version ${version} may ${deletes.join(', ')}`)}\n`);
    if (upgrades?.length) approved++;
    else if (upgrades && name !== undefined) throw new InvalidError([`${subject} is not waiting for approval`]);
  }
  note(`${counted(approved, 'owner')} approved`);
  return code;
}

/** Approves only the versions that were waiting when the owner was listed, since the user has not seen a newer one. */
async function approveOwner(client: Client, listed: StoredObject): Promise<Upgrade[]> {
  const asked = recordsOf(listed);
  const resource = await client.resolve(listed);
  let owner: StoredObject | undefined = listed;
  for (let attempt = 1; owner?.metadata.uid === listed.metadata.uid; attempt++) {
    const due = [...recordsOf(owner)].flatMap(([annotation, record]) =>
      record.next && awaitsApproval(record) && record.next.version === asked.get(annotation)?.next?.version
        ? [{ annotation, record: { ...record, next: { ...record.next, approved: true } } }]
        : [],
    );
    if (due.length === 0) break;
    const desired = due.reduce((one, { annotation, record }) => withRecord(one, annotation, record), owner);
    const lock = { op: 'replace', path: '/metadata/resourceVersion', value: owner.metadata.resourceVersion };
    try {
      await client.patch(resource, owner.metadata, [lock, ...diff(owner, desired)], { strict: false });
      return due.map(({ record }) => record.next);
    } catch (error) {
      if (!isApiError(error, 404, 409) || attempt === mostAttempts) throw error;
      owner = await client.get(resource, listed.metadata);
    }
  }
  return [];
}
