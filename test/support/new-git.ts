import { existsSync } from 'node:fs';
import { dirname } from 'node:path';

/** Where `.ci/run` installs a git that knows reftable. */
const DIRECTORY = '/opt/git/bin';

/** An environment with that git, in which new repositories use reftable. Undefined if it is not installed. */
export const REFTABLE_ENV = existsSync(`${DIRECTORY}/git`)
  ? { PATH: `${DIRECTORY}:${dirname(process.execPath)}:/usr/bin:/bin`, GIT_DEFAULT_REF_FORMAT: 'reftable' }
  : undefined;
