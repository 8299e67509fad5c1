import { networkInterfaces } from 'node:os';
import ipaddr from 'ipaddr.js';

/** Where an address leads, if that is not the public internet. The words are shown to people, and stored. */
export type Locality = 'this machine' | 'a private address' | 'a link-local address';

const ownAddresses = (): string[] =>
  Object.values(networkInterfaces()).flatMap((each = []) => each.map(({ address }) => address));

/** The IPv4 address that an IPv6 one stands for, if it is mapped or goes through NAT64. */
function unwrap(text: string): ipaddr.IPv4 | ipaddr.IPv6 {
  const address = ipaddr.process(text);
  return address.range() === 'rfc6052' ? ipaddr.fromByteArray(address.toByteArray().slice(-4)) : address;
}

export function localityOfAddress(text: string, own = ownAddresses()): Locality | undefined {
  const address = unwrap(text);
  const range = address.range();
  const isOwn = own.some((each) => unwrap(each).toString() === address.toString());
  if (isOwn || range === 'loopback' || range === 'unspecified') return 'this machine';
  if (range === 'linkLocal') return 'a link-local address';
  return range === 'unicast' ? undefined : 'a private address';
}

/** What is known of a host without a lookup, which would itself carry the name out. */
export function localityOfName(host: string): Locality | undefined {
  if (/(^|\.)localhost$/.test(host)) return 'this machine';
  return ipaddr.isValid(withoutBrackets(host)) ? localityOfAddress(withoutBrackets(host)) : undefined;
}

export const withoutBrackets = (host: string): string => host.replace(/^\[|\]$/g, '');
