import { exitCodes } from '../failure.js';
import { loadOperator } from '../load.js';
import { mermaidOf } from '../mermaid.js';
import { print } from '../terminal.js';

export default async function graph(module: string): Promise<number> {
  print(mermaidOf(await loadOperator(module)));
  return exitCodes.fine;
}
