import { Command, CommanderError } from 'commander';
import { exitCodes, reportCrashes, reportFailure } from './failure.js';
import { exitWhenFlushed, ignoreClosedPipes } from './terminal.js';

/** A command that reports wrong usage and then throws, as do its subcommands. */
export function createCommand(name: string): Command {
  return new Command(name)
    .configureOutput({ outputError: (message, write) => write(withoutUnknownValue(message)) })
    .showHelpAfterError('(add --help for the usage)')
    .exitOverride();
}

/** An unknown flag may be one of kubectl's that takes a credential, as in `--token=VALUE`. */
function withoutUnknownValue(message: string): string {
  return message.replace(/^(error: unknown option '[^=]*)=.*'/s, "$1'");
}

/** Runs a command with the arguments of this process, reports any failure, and ends the process. */
export async function runProcess(command: Command): Promise<never> {
  ignoreClosedPipes();
  reportCrashes();
  try {
    await command.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? exitCodes.fine : exitCodes.error;
    else process.exitCode = reportFailure(error);
  }
  // An operator's module may hold timers or sockets that would keep the process alive.
  return await exitWhenFlushed();
}
