import type { Environment } from '../../base/environment.ts';
import { UsageError } from '../../base/errors.ts';
import { isLoopback } from './hosts.ts';

/** The proxy that the usual variables name for `url`. This machine's own loopback is never behind one. */
export function proxyFor(url: URL, env: Environment): URL | undefined {
  const nameOf = (lower: string) => [lower, lower.toUpperCase()].find((name) => env[name]?.trim());
  const name = nameOf(`${url.protocol.slice(0, -1)}_proxy`) ?? nameOf('all_proxy');
  if (!name || isLoopback(url.hostname)) return undefined;
  const exempt = (env[nameOf('no_proxy') ?? ''] ?? '').toLowerCase().split(/[\s,]+/);
  if (exempt.some((pattern) => covers(pattern, url))) return undefined;
  const proxy = (env[name] ?? '').trim().replace(/^(?!\w+:\/\/)/, 'http://');
  if (/^https?:/i.test(proxy) && URL.canParse(proxy)) return new URL(proxy);
  throw new UsageError(`${name} is not an http or https proxy. Point it at one, or add ${url.hostname} to NO_PROXY.`);
}

function covers(pattern: string, { hostname, port, protocol }: URL): boolean {
  const domain = pattern.replace(/^\*?\./, '');
  const forms = [hostname, `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`];
  return pattern === '*' || forms.some((form) => form === domain || form.endsWith(`.${domain}`));
}
