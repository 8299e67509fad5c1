import { chmodSync, mkdirSync } from 'node:fs';
import type { Server } from 'node:net';
import { setFlagsFromString } from 'node:v8';
import { AgtError, diagnosisOf, messageOf } from '../base/errors.ts';
import { version } from '../protocol/version.ts';
import { ALREADY_RUNNING } from './launch.ts';
import { lockForLife } from './lock.ts';
import { type Log, openLog } from './log.ts';
import type { Paths, ServerPaths } from './paths.ts';
import { listen } from './socket.ts';

/** A server stays for weeks, so it collects garbage sooner than grow. That saves the two 45 MB, at no cost that shows. */
const SMALL_HEAP = '--semi-space-growth-factor=1 --optimize-for-size';
/** Flags that are set sooner would make V8 refuse the code that scripts/launcher.cjs caches. */
const STARTED_MS = 150;

/** The start of the daemon or the pty host: lock first, then `create` the server, listen, and tell the launcher. */
export async function boot(own: ServerPaths, paths: Paths, create: (log: Log) => Server | Promise<Server>) {
  const log = openLog(own.log);
  // The launcher closes these once it has heard from us.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    // The umask is left alone, since shells and written files inherit it. The directory keeps others out.
    mkdirSync(paths.state, { recursive: true, mode: 0o700 });
    chmodSync(paths.state, 0o700);
    if (!lockForLife(own.lock)) {
      console.error(`The ${own.name} is already running. \`agt daemon status\` shows it.`);
      process.exit(ALREADY_RUNNING);
    }
    chmodSync(own.lock, 0o600);
    await listen(await create(log), own.socket);
  } catch (error) {
    log(error);
    await reportFailure(own, error);
    process.exit(1);
  }
  setTimeout(() => setFlagsFromString(SMALL_HEAP), STARTED_MS).unref();
  // One conversation's bug must not end everyone's.
  process.on('uncaughtException', log).on('unhandledRejection', log);
  log(`${own.name} ${version} started as ${process.pid}`);
  console.log(`agt ${own.name} ${version} is listening on ${own.socket}`);
}

/** A person or a journal reads stderr. A launcher listens on the IPC channel, and gets the fields. */
async function reportFailure({ name }: ServerPaths, error: unknown): Promise<void> {
  const problem = `The ${name} cannot start: ${messageOf(error)}`;
  const failure =
    error instanceof AgtError ? error : new AgtError({ problem, message: `${problem}. Run \`agt doctor\`.` });
  console.error(failure.message);
  if (process.connected) await new Promise((resolve) => process.send?.(diagnosisOf(failure), resolve));
}
