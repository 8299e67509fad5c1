import { accessSync, constants, existsSync, statfsSync } from 'node:fs';
import { formatBytes } from '../../base/bytes.ts';
import { messageOf } from '../../base/errors.ts';
import type { Finding } from '../../protocol/checks.ts';
import type { Check } from '../../protocol/methods/doctor.ts';
import type { Paths } from '../../system/paths.ts';
import { runProgram } from '../../system/run-program.ts';

/** With less free space than this, one snapshot or fork can fill the disk. */
const LOW_BYTES = 500e6;
/** With less free space than this, even a transcript can fill the disk. */
const FULL_BYTES = 10e6;

/** The state directory, and the room that each kind of thing in it takes. */
export async function checkDisk(paths: Paths): Promise<Check[]> {
  const kinds = {
    transcripts: [paths.database, `${paths.database}-wal`],
    attachments: [paths.attachments],
    logs: [paths.daemon.log, paths.host.log].flatMap((log) => [log, `${log}.1`]),
    'saved output': [paths.terminals, paths.exchanges],
    snapshots: [paths.snapshots],
    copies: [paths.workspaces],
    sandboxes: [paths.sandboxes],
    caches: [paths.caches],
  };
  const sizes = Object.entries(kinds).map(async ([name, members]): Promise<Check> => {
    const bytes = await diskUsage(members.filter((path) => existsSync(path)));
    return { name, status: 'ok', detail: formatBytes(bytes), bytes };
  });
  return [{ name: 'disk', ...checkRoom(paths.state) }, ...(await Promise.all(sizes))];
}

function checkRoom(state: string): Finding {
  try {
    accessSync(state, constants.R_OK | constants.W_OK | constants.X_OK);
    const { bavail, bsize } = statfsSync(state);
    const free = bavail * bsize;
    const detail = `${formatBytes(free)} free for ${state}`;
    if (free >= LOW_BYTES) return { status: 'ok', detail };
    const fix = 'Free some space. `agt rm ID` deletes a conversation with its output, snapshots and copy.';
    return { status: free < FULL_BYTES ? 'fail' : 'warn', detail, fix };
  } catch (error) {
    return { status: 'fail', detail: messageOf(error), fix: `Make ${state} a directory of your own, or set AGT_HOME.` };
  }
}

/** A copy can hold a million files, which `du` counts far sooner than Node. What it cannot read is left out. */
async function diskUsage(paths: string[]): Promise<number> {
  if (paths.length === 0) return 0;
  const { output: report } = await runProgram('du', ['-skc', ...paths], { mayFail: true });
  return 1024 * Number.parseInt(report.trim().split('\n').at(-1) || '0', 10);
}
