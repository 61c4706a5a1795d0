import { inspect } from 'node:util';
import { KubeConfig } from '@kubernetes/client-node';
import { Command } from 'commander';
import { afterEach, expect, it, vi } from 'vitest';
import { clusterFlags } from '../../src/cli/flags.js';
import { createProgram } from '../../src/cli/program.js';
import { credentialsOfKubeConfig } from '../../src/client/client-node.js';
import { runExecPlugin } from '../../src/client/exec-plugin.js';
import { readInlineOrFile } from '../../src/client/kubeconfig-file.js';
import { findDestination } from '../../src/client/kubeconfig.js';
import { readInputs } from '../../src/yaml/index.js';

afterEach(() => vi.unstubAllEnvs());

const token = 'Zq3vX8mK1pLw7RtY';
const yaml = `apiVersion: v1\nusers:\n- name: me\n  user:\n    token: ${token}\n`;
const json = JSON.stringify({ users: [{ name: 'me', user: { token } }] });
const long = token.repeat(30);

async function expectUnquoted(work: Promise<unknown>) {
  const shown = inspect(await work.catch((error: unknown) => error));
  expect(shown).not.toContain(token);
  expect(shown).toContain('looks like the content of a file');
}

it.each([
  ['YAML', yaml],
  ['JSON', json],
  ['YAML with a long token', yaml.replace(token, long)],
  ['base64', `${token}/`.repeat(30)],
])('does not quote a kubeconfig in %s that is given in place of its path', async (_format, content) => {
  await expectUnquoted(findDestination(content, undefined));
  vi.stubEnv('KUBECONFIG', content);
  await expectUnquoted(findDestination(undefined, undefined));
});

function askClientNode(user: object) {
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromClusterAndUser(
    { name: 'it', server: 'https://127.0.0.1', skipTLSVerify: false },
    { name: 'me', ...user },
  );
  return credentialsOfKubeConfig(kubeConfig);
}

it.each([long, btoa('-----BEGIN PRIVATE KEY-----\n') + token])(
  'does not quote a key that is given as client-key in place of client-key-data (%#)',
  async (keyFile) => {
    await expectUnquoted(readInlineOrFile('client key', undefined, keyFile));
    await expectUnquoted(askClientNode({ keyFile }));
  },
);

it.each([
  ['arguments', `absent-plugin --client-secret=${token}`, 'absent-plugin …'],
  ['variables', `CLIENT_SECRET=${token} absent-plugin`, 'CLIENT_SECRET …'],
])("does not quote the %s that are given in an exec plugin's command", async (_what, command, start) => {
  const exec = { command, args: [], env: {}, provideClusterInfo: false };
  const failures = [
    runExecPlugin(exec, {}, undefined, new AbortController().signal),
    askClientNode({ exec: { command: exec.command } }),
  ];
  for (const shown of await Promise.all(failures.map((work) => work.catch(inspect)))) {
    expect(shown).not.toContain(token);
    expect(shown).toContain(start);
  }
});

it.each([`east=${yaml}`, yaml, json.replace(token, `${token}==`)])(
  'does not quote a kubeconfig that is given to --cluster-kubeconfig (%#)',
  (value) => {
    const command = new Command().exitOverride().configureOutput({ writeErr() {} });
    for (const option of clusterFlags()) command.addOption(option);
    return expectUnquoted(command.parseAsync(['--cluster-kubeconfig', value], { from: 'user' }));
  },
);

it.each([yaml, json, yaml.replace(token, long)])('does not quote a manifest that is given to -f (%#)', (content) =>
  expectUnquoted(readInputs([content])),
);

it.each([`https://127.0.0.1/a.yaml?token=${token}`, `https://${token}@127.0.0.1/a.yaml`])(
  'does not quote the token in a URL that is given to -f (%#)',
  async (url) => {
    const shown = inspect(await readInputs([url]).catch((error: unknown) => error));
    expect(shown).not.toContain(token);
    expect(shown).toContain('URLs are not fetched');
  },
);

it("does not quote the value of an unknown flag, such as kubectl's --token", async () => {
  let shown = '';
  const program = createProgram();
  for (const command of program.commands) command.configureOutput({ writeErr: (text) => (shown += text) });
  await expect(program.parseAsync(['status', 'pods', `--token=${token}`], { from: 'user' })).rejects.toThrow();
  expect(shown).toBe("error: unknown option '--token'\n(add --help for the usage)\n");
});
