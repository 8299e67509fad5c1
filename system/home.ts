import { homedir } from 'node:os';
import type { Environment } from '../base/environment.ts';

/** A caller's home directory, which need not be the daemon's. */
export const homeOf = ({ env }: { env: Environment }): string => env.HOME || homedir();

/** Replaces a leading `~`, but not `~user`. With no `home`, the path stays as it is. */
export const expandHome = (path: string, home: string | undefined): string =>
  path.replace(/^~(?=\/|$)/, () => home ?? '~');
