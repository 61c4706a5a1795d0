import { showProgress } from '../terminal.js';

const atOnce = 5;

/** Works on a few items at once, and gives the results in the items' order. `work` must not reject. */
export async function* inTurn<T, R>(
  verb: string,
  items: readonly T[],
  work: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  const running = items.slice(0, atOnce).map(work);
  for (let done = 0; done < items.length; done++) {
    showProgress(`${verb} ${done + 1} of ${items.length}`);
    const result = await (running.shift() as Promise<R>);
    running.push(...items.slice(done + atOnce, done + atOnce + 1).map(work));
    yield result;
  }
}
