import { createRequire } from 'node:module';
import { messageOf } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { checkAddons } from '../../../system/addons.ts';
import { programPath } from '../../../system/paths.ts';
import { caller, connect, connectIfRunning } from '../../client/connect.ts';
import { stopDaemon } from '../../client/stop-daemon.ts';
import { defineCommand } from '../../command.ts';
import { printJson, say } from '../../print/output.ts';
import { printStatus } from './status.ts';

export const start = defineCommand({
  usage: 'start',
  summary: 'Start the daemon, if it is not running',
  examples: [['agt daemon start', 'other commands do this by themselves']],
  run: async ({ json }) => printStatus(await connect(), json),
});

export const stop = defineCommand({
  usage: 'stop',
  summary: 'Stop the daemon; terminals stay alive',
  examples: [['agt daemon stop --all', 'and end every terminal']],
  options: (yargs) => yargs.option('all', { type: 'boolean', describe: 'End every terminal too' }),
  async run({ all, json }) {
    const stopped = await stopDaemon(all);
    if (json) printJson({ stopped });
    else
      say(
        stopped
          ? `Stopped the daemon${all ? ' and every terminal' : '. Terminals stay alive'}.`
          : 'The daemon is not running.',
      );
  },
});

export const restart = defineCommand({
  usage: 'restart',
  summary: 'Restart the daemon and carry its runs on',
  examples: [['agt daemon restart', 'after an upgrade']],
  async run({ json }) {
    // An upgrade that cannot start must not cost the daemon that works.
    await checkAddons();
    const old = await connectIfRunning();
    const runs = (await old?.call('daemon.stop', { handover: caller() })) ?? [];
    await old?.closed;
    const daemon = await connect();
    const outcomes = await Promise.allSettled(runs.map((run) => daemon.call('conversation.resume', run)));
    const failures = outcomes.filter((outcome) => outcome.status === 'rejected');
    for (const { reason } of failures) say(`agt: a run stays interrupted: ${visibleLine(messageOf(reason))}`);
    await printStatus(daemon, json);
    return failures.length > 0 ? 1 : 0;
  },
});

export const run = defineCommand({
  usage: 'run',
  summary: 'Run the daemon in the foreground',
  examples: [['agt daemon run', 'for a service manager, or for debugging']],
  async run() {
    await checkAddons();
    createRequire(import.meta.url)(programPath('daemon'));
    // The daemon ends the process.
    await new Promise(() => {});
  },
});
