import { lstatSync, readlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt } from '../base/errors.ts';

/** Linux's own limit on symlinks in one path lookup. */
const MAX_LINKS = 40;

/** Links such as `/proc/self/cwd` point somewhere else for each process, so they are not followed. */
const perProcess = /^\/proc\/\d+\//;

const linkTarget = (path: string) =>
  attempt(() => (lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() ? readlinkSync(path) : undefined));

/** The absolute `path` with every symlink followed. It need not exist. `realOf` says where each file on the way is. */
export const followLinks = (path: string, realOf?: (shown: string) => string): string => traceLinks(path, realOf).end;

/** As `followLinks`, with each link that was on the way. */
export function traceLinks(path: string, realOf = (shown: string) => shown): { end: string; links: string[] } {
  const ahead = path.split('/').reverse();
  const links: string[] = [];
  let reached = '/';
  for (let name = ahead.pop(); name !== undefined; name = ahead.pop()) {
    const next = name === '..' ? dirname(reached) : join(reached, name);
    const target = next === reached ? undefined : linkTarget(realOf(next));
    if (target === undefined) {
      reached = next;
      continue;
    }
    if (perProcess.test(next)) return { end: next, links };
    if (links.push(next) > MAX_LINKS)
      throw new Error(`${path} leads into a loop of symbolic links. Check them with ls -l.`);
    if (target.startsWith('/')) reached = '/';
    ahead.push(...target.split('/').reverse());
  }
  return { end: reached, links };
}
