import { createHash } from 'node:crypto';
import { Agent, type IncomingMessage } from 'node:http';
import { type LookupFunction, Server } from 'node:net';
import type { PrepareRequestFunctionOpts } from 'proxy-chain';
import type { Environment } from '../../base/environment.ts';
import { AgtError, messageOf } from '../../base/errors.ts';
import type { Scope } from '../core/scope.ts';
import type { NamespaceHolder } from './namespace-holder.ts';

/** Fixed, because shells outlive a daemon. It is above the ports that Linux hands out. */
export const PROXY_PORT = 61080;
/** For each sandbox. Package managers open up to about a hundred. */
const MAX_CONNECTIONS = 512;

/** How to reach a host: through the caller's own proxy, or at the addresses that were checked. */
export interface HostRoute {
  upstream?: URL;
  lookup?: LookupFunction;
}

/** A program in a sandbox wants a host. */
export interface Attempt {
  conversation: string;
  url: URL;
  /** The address at which it reached the proxy. `proxyAddress` says whose that is. */
  address: string;
  /** The scope that the sandbox's latest program was started with, unless an earlier daemon started it. */
  scope: Scope | undefined;
}

/** Each terminal reaches the proxy at a loopback address of its own, which tells its connections from the others'. */
export function proxyAddress(terminal: string | undefined): string {
  if (terminal === undefined) return '127.0.0.1';
  const bytes = createHash('sha256').update(terminal).digest().subarray(0, 3);
  return `127.${[...bytes].map((byte) => (byte % 254) + 1).join('.')}`;
}

export function proxyVariables(terminal: string | undefined): Environment {
  const proxy = `http://${proxyAddress(terminal)}:${PROXY_PORT}`;
  const usual = {
    http_proxy: proxy,
    https_proxy: proxy,
    all_proxy: proxy,
    no_proxy: 'localhost,127.0.0.1,0.0.0.0,::1',
  };
  const upper = Object.entries(usual).map(([name, value]) => [name.toUpperCase(), value]);
  // pip prefers its config file to the usual variables, and Yarn reads only its own.
  return { ...usual, ...Object.fromEntries(upper), PIP_PROXY: proxy, YARN_HTTP_PROXY: proxy, YARN_HTTPS_PROXY: proxy };
}

/** The HTTP and CONNECT proxy on one sandbox's loopback, which is its only way out. It never opens TLS. */
export class SandboxProxy {
  scope: Scope | undefined;
  #proxy: Promise<import('proxy-chain').Server> | undefined;

  private constructor(
    private readonly conversation: string,
    private readonly listener: Server,
    /** Resolves if the connection may be made. Throws what the program should be told if not. */
    private readonly admit: (attempt: Attempt) => Promise<HostRoute>,
  ) {
    listener.maxConnections = MAX_CONNECTIONS;
    listener.unref().on('error', () => {});
    listener.on('connection', async (socket) => {
      socket.on('error', () => {});
      this.#proxy ??= this.#load();
      (await this.#proxy).server.emit('connection', socket);
    });
  }

  static async open(holder: NamespaceHolder, admit: SandboxProxy['admit']): Promise<SandboxProxy> {
    const child = holder.run('proxy-listener', String(PROXY_PORT));
    const listener = await new Promise((resolve, reject) => {
      child.once('message', (_message, handle) => resolve(handle));
      child.once('error', reject).once('disconnect', () => setImmediate(resolve));
    });
    if (listener instanceof Server) return new SandboxProxy(holder.spec.conversation, listener, admit);
    throw new AgtError(
      `The sandbox's proxy cannot have port ${PROXY_PORT}. Close the terminal of the program that uses it.`,
    );
  }

  async close(): Promise<void> {
    this.listener.close();
    (await this.#proxy)?.closeConnections();
  }

  async #load() {
    const { Server, RequestError } = await import('proxy-chain');
    const prepareRequestFunction = (wanted: PrepareRequestFunctionOpts) =>
      this.#prepare(wanted).catch((error) => {
        // The library goes by the error's name, which bundling changes.
        throw Object.assign(new RequestError(`${messageOf(error)}\n`, 403), { name: 'RequestError' });
      });
    return new Server({ authRealm: 'agt', prepareRequestFunction });
  }

  async #prepare({ request, hostname, port, isHttp }: PrepareRequestFunctionOpts) {
    const url = new URL(isHttp ? (request.url ?? '') : `https://${hostname}:${port}`);
    // What is sent on is what was judged, however another parser would read the original.
    request.url = isHttp ? checkedTarget(request, url) : `${url.hostname}:${port}`;
    const address = request.socket.localAddress ?? '';
    const { upstream, lookup } = await this.admit({ conversation: this.conversation, url, address, scope: this.scope });
    if (request.socket.destroyed) throw new AgtError('The program gave up.');
    // A pooled connection would skip the check of its address.
    const httpAgent = new Agent();
    return { upstreamProxyUrl: upstream?.href, dnsLookup: lookup as typeof import('node:dns').lookup, httpAgent };
  }
}

function checkedTarget({ headers }: IncomingMessage, url: URL): string {
  if (new URL(`http://${headers.host ?? url.host}`).host === url.host) return url.origin + url.pathname + url.search;
  throw new AgtError(`The Host header does not name ${url.host}.`);
}
