import { ConfigError } from './errors.js';

/** Throws for a path that cannot be used and that is YAML, JSON or base64. The usual error would quote it. */
export function refuseContentAsPath(noun: string, path = ''): void {
  if (/\n.|^\s*\{|[\w+/.-]{256}/.test(path))
    throw new ConfigError(`Cannot read the ${noun}: its path looks like the content of a file, so it is not shown`);
}
