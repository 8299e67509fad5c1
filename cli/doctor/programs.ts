import manifest from '../../package.json' with { type: 'json' };
import { type Finding, failure } from '../../protocol/checks.ts';
import type { Check } from '../../protocol/methods/doctor.ts';
import { checkAddons } from '../../system/addons.ts';
import { findBash } from '../../system/bash.ts';
import { isOlder, versionOf } from '../../system/programs.ts';

const OLDEST = { node: manifest.engines.node.replace('>=', ''), git: '2.38' };

/** What agt needs of the machine. None of this involves the daemon. */
export async function checkPrograms(): Promise<Check[]> {
  const [addons, bash, git] = await Promise.all([judgeAddons(), checkBash(), versionOf('git')]);
  return [
    { name: 'node', ...judge('node', process.versions.node) },
    { name: 'addons', ...addons },
    { name: 'bash', ...bash },
    { name: 'git', ...judge('git', git) },
  ];
}

function judge(program: keyof typeof OLDEST, version: string | undefined): Finding {
  const fix = `Install ${program} ${OLDEST[program]} or later, ahead of any other on the PATH.`;
  if (!version) return { status: 'fail', detail: 'not found on the PATH', fix };
  const tooOld = isOlder(version, OLDEST[program]);
  return tooOld ? { status: 'fail', detail: `${version} is too old`, fix } : { status: 'ok', detail: version };
}

const checkBash = (): Promise<Finding> =>
  findBash().then(
    ({ version }) => ({ status: 'ok', detail: version }),
    (error) => failure(error, 'Install bash.'),
  );

const judgeAddons = (): Promise<Finding> =>
  checkAddons().then(
    () => ({ status: 'ok', detail: 'node-pty and better-sqlite3 load' }),
    (error) => failure(error, 'Install agt again.'),
  );
