import { resolve } from 'node:path';
import memoize from 'lodash/memoize.js';
import ts from 'typescript';

const library = resolve('src') + '/';

/**
 * A host that parses each file once, which is most of the work of a compile. The programs that share it need the same
 * options, and files that do not change.
 */
export function sharedHost(): ts.CompilerHost {
  const host = ts.createCompilerHost({});
  const getSourceFile = memoize((file: string, options: ts.ScriptTarget | ts.CreateSourceFileOptions) => {
    // Nothing reads the doc comments of other packages, and client-node alone has megabytes of them.
    const jsDocParsingMode = resolve(file).startsWith(library) ? undefined : ts.JSDocParsingMode.ParseForTypeErrors;
    const given = typeof options === 'object' ? options : { languageVersion: options };
    return host.getSourceFile(file, { ...given, jsDocParsingMode });
  });
  return { ...host, getSourceFile };
}

/** What the compiler has to say about a project: nothing, if it compiles. The build has already checked `src/`. */
export function compileErrors(project: string, host = sharedHost()): string {
  const problems: ts.Diagnostic[] = [];
  const system = { ...ts.sys, onUnRecoverableConfigFileDiagnostic: (problem: ts.Diagnostic) => problems.push(problem) };
  const config = ts.getParsedCommandLineOfConfigFile(resolve(project), undefined, system);
  if (config) {
    const program = ts.createProgram(config.fileNames, config.options, host);
    const checked = program.getSourceFiles().filter(({ fileName }) => !fileName.startsWith(library));
    problems.push(
      ...config.errors,
      ...program.getOptionsDiagnostics(),
      ...program.getSyntacticDiagnostics(),
      ...checked.flatMap((file) => program.getSemanticDiagnostics(file)),
      ...program.getGlobalDiagnostics(),
    );
  }
  return ts.formatDiagnostics(problems, host);
}
