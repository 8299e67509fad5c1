import { readFileSync } from 'node:fs';
import http from 'node:http';
import type { Environment } from '../../../base/environment.ts';
import { messageOf, UsageError } from '../../../base/errors.ts';
import { proxyFor } from '../../config/proxy.ts';

/** Outlasts most commands between two steps, and ends before a load balancer's usual minute. */
const IDLE_CONNECTION_MS = 50_000;
/** A route is cached for each combination of proxy and certificate file that callers use. */
const MAX_ROUTES = 16;

/** Starts a request, directly or through a proxy. */
export type Route = (url: URL, options: http.RequestOptions) => http.ClientRequest;

const routes = new Map<string, Route>();

export async function routeTo(url: URL, env: Environment, { keepAlive = true } = {}): Promise<Route> {
  const proxy = proxyFor(url, env);
  const id = [url.protocol, proxy, env.NODE_EXTRA_CA_CERTS, keepAlive].join(' ');
  const route =
    routes.get(id) ?? (await openRoute(url.protocol === 'https:', proxy, env.NODE_EXTRA_CA_CERTS, keepAlive));
  if (routes.size > MAX_ROUTES) routes.clear();
  routes.set(id, route);
  return route;
}

async function openRoute(
  secure: boolean,
  proxy: URL | undefined,
  certificates: string | undefined,
  keepAlive: boolean,
): Promise<Route> {
  const options = { keepAlive, timeout: IDLE_CONNECTION_MS };
  if (!secure) {
    const agent = proxy
      ? new (await import('http-proxy-agent')).HttpProxyAgent(proxy, options)
      : new http.Agent(options);
    return (url, rest) => http.request(url, { ...rest, agent });
  }
  const https = await import('node:https');
  const trust = certificates ? { secureContext: await alsoTrusting(certificates) } : {};
  const agent = proxy
    ? new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, { ...options, ...trust })
    : new https.Agent(options);
  return (url, rest) => https.request(url, { ...rest, ...trust, agent });
}

/** Node reads NODE_EXTRA_CA_CERTS only from its own environment, and the daemon's is not the caller's. */
async function alsoTrusting(file: string) {
  const tls = await import('node:tls');
  try {
    return tls.createSecureContext({ ca: [...tls.rootCertificates, readFileSync(file, 'utf8')] });
  } catch (error) {
    throw new UsageError(`Cannot use NODE_EXTRA_CA_CERTS (${messageOf(error)}). Point it at a PEM file, or unset it.`);
  }
}
