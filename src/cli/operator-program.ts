import type { Operator } from '../dsl/operator.js';
import { runFlags, type RunFlags } from './flags.js';
import { createCommand, runProcess } from './run-process.js';
import { runUntilStopped } from './run-until-stopped.js';

/** The `run` command for one operator. It reads no file of the package, so it can be bundled. */
export function runProgramOf(operator: Operator): Promise<never> {
  const command = createCommand(operator.name)
    .description('Run the operator until SIGTERM or SIGINT.')
    .action(async (flags: RunFlags) => {
      process.exitCode = await runUntilStopped(() => operator, flags);
    });
  for (const option of runFlags()) command.addOption(option);
  return runProcess(command);
}
