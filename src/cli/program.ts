import { createRequire } from 'node:module';
import { Option, type Command } from 'commander';
import { exitCodes, reportFailure } from './failure.js';
import { clusterFlags, crdFlags, filesFlag, flag, logFlags, namespaceFlags, outputFlag, ownerFlags } from './flags.js';
import { count, namespace, namespaces, runFlags, text } from './flags.js';
import { projectCommandLine } from './module-path.js';
import { createCommand } from './run-process.js';

interface CommandSpec {
  readonly description: string;
  readonly argument?: readonly [name: string, description: string];
  readonly flags?: readonly Option[];
  readonly examples: readonly string[];
  /** The command's code, which gives the exit code. It is loaded on demand, so each command pays only for itself. */
  readonly load: () => Promise<{ default: (argument: never, flags: never) => Promise<number> }>;
}

const moduleArgument = ['<module>', 'a .ts or .js file whose default export is an operator, or its folder'] as const;

const offlineCommands = (): Record<string, CommandSpec> => ({
  init: {
    description: 'scaffold a working operator',
    argument: ['<dir>', 'a new or empty folder'],
    examples: ['my-operator'],
    load: () => import('./commands/init.js'),
  },
  validate: {
    description: 'check the declarations, and resources against their schemas',
    flags: [filesFlag('resources to check')],
    examples: ['src/operator.ts -f examples/'],
    load: () => import('./commands/validate.js'),
  },
  render: {
    description: 'print the objects that the syncers would produce, without a cluster',
    flags: [
      filesFlag('owners, and objects that stand for the cluster').makeOptionMandatory(),
      flag('-n, --namespace <name>', 'the namespace of objects that name none (default: "default")', namespace),
      outputFlag().default('yaml'),
      new Option('--show-secrets', 'print Secret values'),
    ],
    examples: ['src/operator.ts -f examples/'],
    load: () => import('./commands/render.js'),
  },
  manifests: {
    description: 'print the CRDs, the RBAC and a Deployment, or write them as a Helm chart or a Kustomize base',
    flags: [
      new Option(
        '--only <part>',
        'one part; schemas is a JSON Schema for editors, alerts is for Prometheus, argocd is a patch for argocd-cm',
      ).choices(['crds', 'rbac', 'schemas', 'alerts', 'argocd']),
      new Option('--format <format>', 'write a chart or a base into --out')
        .choices(['helm', 'kustomize'])
        .conflicts(['only', 'output', 'cluster']),
      flag('--out <dir>', 'the folder for --format', text),
      flag('-n, --namespace <name>', 'the namespace that the operator is deployed in', namespace),
      new Option('--create-namespace', 'include that Namespace'),
      flag('--image <image>', "the operator's image", text),
      flag('--module <path>', "the module's path inside the image", text),
      flag('--bundle <path>', 'start this file of the image instead, which calls runOperator', text).conflicts(
        'module',
      ),
      flag('--watch-namespace <name>', 'work only in this namespace, with a Role (repeatable)', namespaces),
      flag('--replicas <count>', 'the number of pods', count),
      flag('--shards <count>', 'split the owners among the pods', count),
      flag('--webhook-url <url>', 'point the webhooks and conversions here instead of at the Service', text),
      flag('--cluster <name>', 'print the RBAC for this named cluster instead', text),
      outputFlag(),
    ],
    examples: [
      'src/operator.ts -n operators --image example.com/my-operator:1.0 | kubectl apply --server-side -f -',
      'src/operator.ts --image example.com/my-operator:1.0 --format helm --out chart',
      'src/operator.ts --only schemas > resources.schema.json',
    ],
    load: () => import('./commands/manifests.js'),
  },
  graph: {
    description: 'print the syncer graph as Mermaid',
    examples: ['src/operator.ts > graph.mmd'],
    load: () => import('./commands/graph.js'),
  },
  import: {
    description: 'print a typed defineKind module for existing CRDs',
    argument: ['<crd...>', 'files or folders with CustomResourceDefinitions, or -'],
    flags: [flag('--api-version <version>', 'the version to import, such as v1beta1 (default: the stored one)', text)],
    examples: ['certificates.crd.yaml > src/certificate.ts'],
    load: () => import('./commands/import.js'),
  },
});

const clusterCommands = (): Record<string, CommandSpec> => ({
  plan: {
    description: 'show what sync would change; exits 0 for nothing, 1 for changes, 2 for an error',
    flags: [...ownerFlags(), outputFlag('the plan as data, instead of a diff')],
    examples: ['src/operator.ts -f examples/', 'src/operator.ts --context production -o json'],
    load: () => import('./commands/plan.js'),
  },
  sync: {
    description: 'run one pass over the given or all live owners, then exit',
    flags: [
      ...ownerFlags(),
      ...crdFlags(),
      new Option('--ignore-rollout', 'also sync owners that a staged upgrade would hold'),
    ],
    examples: ['src/operator.ts -f examples/ -n shop'],
    load: () => import('./commands/sync.js'),
  },
  status: {
    description: 'show owners, their children, and what each waits for',
    argument: ['<kind[/name]>', "a kind as kubectl names it, and optionally one owner's name"],
    flags: [
      ...namespaceFlags('owners in all namespaces (the default, unless a name is given)'),
      ...clusterFlags(),
      outputFlag('the status as data, instead of a tree'),
    ],
    examples: ['websites', 'website/blog -n shop -o json'],
    load: () => import('./commands/status.js'),
  },
  approve: {
    description: "let a held upgrade delete an owner's data",
    argument: ['<kind[/name]>', "a kind as kubectl names it, and one owner's name unless --all is given"],
    flags: [
      new Option('--all', 'every owner of the kind that waits for approval'),
      ...namespaceFlags("owners in all namespaces (default: only the context's)"),
      ...clusterFlags(),
    ],
    examples: ['website/blog -n shop', 'websites --all -A'],
    load: () => import('./commands/approve.js'),
  },
  run: {
    description: 'run the operator until SIGTERM or SIGINT',
    flags: runFlags(),
    examples: ['src/operator.ts --install-crds', 'dist/operator.js --leader-elect --metrics-bind-address :8080'],
    load: () => import('./commands/run.js'),
  },
  dev: {
    description: 'run the operator on a throw-away local control plane, reloading on save',
    flags: [
      filesFlag('objects to apply at the start'),
      new Option('--mark-ready', "do the nodes' part: make every workload, Job and claim ready"),
      ...logFlags(),
    ],
    examples: ['src/operator.ts -f examples/'],
    load: () => import('./commands/dev.js'),
  },
});

/** The command line. Parsing runs a command and sets `process.exitCode`; wrong usage is thrown. */
export function createProgram(): Command {
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
  const program = createCommand('kube-syncer')
    .description('Build, check and run Kubernetes operators that are made of typed syncers.')
    .version(version);
  for (const [name, spec] of Object.entries({ ...offlineCommands(), ...clusterCommands() })) {
    const { description, argument = moduleArgument, flags = [], examples } = spec;
    const command = program.command(name).description(description).argument(argument[0], argument[1]);
    for (const option of flags) command.addOption(option);
    command.addHelpText('after', ['\nExample:', ...examples.map((line) => `  kube-syncer ${name} ${line}`)].join('\n'));
    command.action((given: unknown, options: unknown) => execute(name, spec, given, options));
  }
  return program;
}

async function execute(name: string, spec: CommandSpec, argument: unknown, flags: unknown): Promise<void> {
  try {
    const other = spec.argument ? undefined : projectCommandLine(String(argument));
    if (other) await import(other);
    else process.exitCode = await (await spec.load()).default(argument as never, flags as never);
  } catch (error) {
    const code = reportFailure(error);
    // For plan, 1 means that there are changes.
    process.exitCode = name === 'plan' ? exitCodes.error : code;
  }
}
