import { UsageError } from '../../base/errors.ts';
import { merge } from './merge.ts';
import { relay } from './relay.ts';
import { withUploads } from './upload.ts';

/** Runs a command on other machines' agt, through the person's own ssh. Returns the exit code. */
export function runRemotely(given: string[], args: string[]): Promise<number> {
  const hosts = hostsIn(given);
  const [first = ''] = hosts;
  return hosts.length === 1 ? withUploads(first, args, (uploaded) => relay(first, uploaded)) : merge(hosts, args);
}

export function hostsIn(given: string[]): string[] {
  const hosts = [...new Set(given.flatMap((names) => names.split(',')))];
  const bad = hosts.find((host) => !/^[^\s-]\S*$/.test(host));
  if (bad !== undefined) throw new UsageError(`"${bad}" is not a host. Give --host a name that ssh takes.`);
  return hosts;
}
