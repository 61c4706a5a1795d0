import { parseArgs } from 'node:util';
import { KubeConfig } from '@kubernetes/client-node';
import { runLoop } from './loop.js';

const { values } = parseArgs({ options: { once: { type: 'boolean', default: false } } });

const kubeConfig = new KubeConfig();
kubeConfig.loadFromDefault();

const stopping = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stopping.abort());

process.exitCode = (await runLoop(kubeConfig, { once: values.once, signal: stopping.signal })) ? 0 : 1;
