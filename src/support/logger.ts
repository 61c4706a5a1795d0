/** Where logs go. A pino logger fits. */
export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export type LogLevel = keyof Logger;

/** Builds a logger from one function. */
export function loggerFrom(write: (level: LogLevel, fields: object, message: string) => void): Logger {
  return {
    debug: (fields, message) => write('debug', fields, message),
    info: (fields, message) => write('info', fields, message),
    warn: (fields, message) => write('warn', fields, message),
    error: (fields, message) => write('error', fields, message),
  };
}

export const silentLogger: Logger = loggerFrom(() => undefined);

/** A logger that adds the same fields to every line. */
export function withFields(logger: Logger, common: object): Logger {
  return loggerFrom((level, fields, message) => logger[level]({ ...common, ...fields }, message));
}
