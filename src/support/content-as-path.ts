import { ConfigError } from './errors.js';

/** Throws for a path that cannot be used and that is YAML, JSON or base64. The usual error would quote it. */
export function refuseContentAsPath(noun: string, path = ''): void {
  // An Ed25519 key is too short to be told by its length, but `-----BEGIN` in base64 gives it away.
  if (/\n.|^\s*\{|[\w+/.-]{256}|LS0tLS1CRUdJT/.test(path))
    throw new ConfigError(`Cannot read the ${noun}: its path looks like the content of a file, so it is not shown`);
}

/** A command up to its first space or `=`. What follows may be misplaced arguments or a variable, and so may be secret. */
export function withoutArguments(command: string): string {
  return command.replace(/[\s=].*/s, ' …');
}
