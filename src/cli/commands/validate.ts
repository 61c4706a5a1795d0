import { describeObject } from '../../kinds/kind.js';
import { crdsOf } from '../../manifests/operator-crds.js';
import { messageOf } from '../../support/errors.js';
import { exitCodes, InvalidError } from '../failure.js';
import type { FileFlags } from '../flags.js';
import { loadOperator } from '../load.js';
import { OperatorKinds } from '../operator-kinds.js';
import { readResources } from '../resources.js';
import { counted, print, printable } from '../terminal.js';

export default async function validate(module: string, { filename }: FileFlags): Promise<number> {
  const operator = await loadOperator(module);
  try {
    crdsOf(operator);
  } catch (error) {
    throw new InvalidError([`${module}: ${messageOf(error)}`]);
  }
  const inputs = filename ? await readResources(operator, filename) : [];
  const kinds = new OperatorKinds(operator);
  print(`${operator.name} is valid: ${counted(operator.controllers.length, 'controller')}\n`);
  for (const { object } of inputs) {
    const verdict = kinds.find(object)?.schema ? 'is valid' : 'has no schema in the operator; its metadata is valid';
    print(printable(`${describeObject(object, object.metadata)} ${verdict}\n`));
  }
  return exitCodes.fine;
}
