import { Api, inLanes, type Prepared } from './api.js';
import { countRequests, type Figures } from './figures.js';
import type { Cluster } from './operators/desired.js';
import { childKinds, childrenOf, eventOf, pathOf, readyPatch } from './operators/manifests.js';
import { namespace, ownersPath, type Stage } from './stage.js';

/** The necessary writes for one owner: each child, an event for each, and the status. */
function writesFor(owner: Cluster): Prepared[] {
  const eventsPath = pathOf({ apiVersion: 'v1', plural: 'events' }, namespace);
  const post = (path: string, object: object): Prepared => ({ method: 'POST', path, body: JSON.stringify(object) });
  return [
    ...Object.entries(childrenOf(owner)).flatMap(([key, child]) => [
      post(pathOf(childKinds[child.kind], namespace), child),
      post(eventsPath, eventOf(owner, key, `Created ${child.kind} ${child.metadata.name}`)),
    ]),
    {
      method: 'PATCH',
      path: `${ownersPath}/${owner.metadata.name}/status`,
      body: JSON.stringify(readyPatch(owner, 0)),
    },
  ];
}

/** Replays writes that are prepared beforehand. There is no process to start, and nothing is read or watched. */
export async function replayFloor(stage: Stage, workers: number): Promise<Figures> {
  const scripts = stage.owners.map(writesFor);
  const api = new Api(stage.kubeConfig);
  stage.beforeClosing(() => api.close());
  const { allReady } = await stage.watchOwners();
  const startedAt = Date.now();
  await inLanes(scripts, workers, async (script) => {
    for (const write of script) await api.send(write);
  });
  const seconds = ((await allReady) - startedAt) / 1000;
  return { seconds, withEventsSeconds: seconds, ...countRequests(await stage.newRequests()) };
}
