import { exitCodes } from '../failure.js';
import { nextSteps, scaffold } from '../init/index.js';
import { print } from '../terminal.js';

export default async function init(directory: string): Promise<number> {
  for (const file of await scaffold(directory)) print(`created ${file}\n`);
  print(`\n${nextSteps(directory).trim()}\n`);
  return exitCodes.fine;
}
