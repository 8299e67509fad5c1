// Hosts as people list them: `packages.test`, `*.corp.test:8443`, `[::1]:5432`.

export interface Endpoint {
  /** Lower case and punycode, without a final dot. An IPv6 address keeps its brackets. */
  host: string;
  port: number;
}

export const HOST_FORMS = 'a host such as packages.test or *.corp.test:8443, without http:// or a path';

const pattern = /^(\*\.)?(\[[\da-f:.]+\]|[^\s/:@*?#\\,]+)(?::(\d{1,5}))?$/i;

/** A URL's parser spells each host in one way: `0x7f.1` is `127.0.0.1`. */
const hostOf = ({ hostname }: URL): string => hostname.replace(/\.$/, '');

export const endpointOf = (url: URL): Endpoint => ({
  host: hostOf(url),
  port: Number(url.port) || (url.protocol === 'https:' ? 443 : 80),
});

export const nameOf = ({ host, port }: Endpoint): string => `${host}:${port}`;

export const isLoopback = (hostname: string): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);

function parse(text: string) {
  const [, wildcard, name, port] = pattern.exec(text.trim()) ?? [];
  if (!name || !URL.canParse(`http://${name}:${port ?? 80}`)) return undefined;
  return { wildcard, host: hostOf(new URL(`http://${name}`)), port: port && Number(port) };
}

export const isHostPattern = (text: string): boolean => parse(text) !== undefined;

/** A pattern without a port covers every port. `*.corp.test` covers names below it, and not `corp.test` itself. */
export function coversHost(text: string, { host, port }: Endpoint): boolean {
  const listed = parse(text);
  if (!listed || (listed.port !== undefined && listed.port !== port)) return false;
  return listed.wildcard ? host.endsWith(`.${listed.host}`) : host === listed.host;
}
