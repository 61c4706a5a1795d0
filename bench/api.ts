import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { LineSplitter } from '../src/client/line-splitter.js';
import type { StoredObject } from '../src/kinds/wire.js';
import { readKubeConfig, type Identity } from '../src/testing/control-plane/kubeconfig.js';

/** A request whose body is serialised already. A `PATCH` is a JSON patch. */
export interface Prepared {
  readonly method: 'GET' | 'POST' | 'PATCH';
  readonly path: string;
  readonly body?: string;
}

interface List {
  readonly metadata: { readonly resourceVersion: string };
  readonly items: StoredObject[];
}

/** Bare requests over keep-alive connections, with none of the framework's own costs. */
export class Api {
  readonly #login: Identity;
  readonly #agent: Agent;

  constructor(kubeConfig: string) {
    this.#login = readKubeConfig(kubeConfig);
    this.#agent = new Agent({ keepAlive: true, ca: this.#login.ca });
  }

  async send(prepared: Prepared): Promise<string> {
    return text(await this.#open(prepared));
  }

  create(path: string, object: object): Promise<string> {
    return this.send({ method: 'POST', path, body: JSON.stringify(object) });
  }

  async list(path: string): Promise<List> {
    return JSON.parse(await this.send({ method: 'GET', path })) as List;
  }

  /** Reports each change from now on. Resolves to a function that ends the watch. */
  async watch(
    path: string,
    onChange: (object: StoredObject) => void,
    onLoss: (error: Error) => void,
  ): Promise<() => void> {
    const { resourceVersion } = (await this.list(`${path}?limit=1`)).metadata;
    const query = `?watch=true&timeoutSeconds=86400&resourceVersion=${resourceVersion}`;
    const stream = await this.#open({ method: 'GET', path: path + query });
    const lines = new LineSplitter((line) => {
      const { type, object } = JSON.parse(line) as { type: string; object: StoredObject };
      if (type !== 'ERROR') onChange(object);
    });
    const lose = (): void => onLoss(new Error(`The watch of ${path} ended early`));
    stream.on('data', (chunk: Buffer) => lines.push(chunk));
    stream.on('error', () => undefined).on('close', lose);
    return () => void stream.off('close', lose).destroy();
  }

  close(): void {
    this.#agent.destroy();
  }

  async #open({ method, path, body }: Prepared): Promise<IncomingMessage> {
    const { server, token } = this.#login;
    const type = method === 'PATCH' ? 'application/json-patch+json' : 'application/json';
    const headers = { authorization: `Bearer ${token}`, 'content-type': type };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(server + path, { method, headers, agent: this.#agent }, resolve)
        .on('error', reject)
        .end(body);
    });
    const { statusCode = 0 } = response;
    if (statusCode >= 300) throw new Error(`${method} ${path} answered ${statusCode}: ${await text(response)}`);
    return response;
  }
}

/** Works through the items in order, `width` at a time. */
export async function inLanes<T>(
  items: readonly T[],
  width: number,
  work: (item: T) => Promise<unknown>,
): Promise<void> {
  const remaining = items.values();
  const lane = async (): Promise<void> => {
    for (const item of remaining) await work(item);
  };
  await Promise.all(Array.from({ length: width }, lane));
}
