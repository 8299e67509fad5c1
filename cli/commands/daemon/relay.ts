import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { dialIfRunning, dialOrLaunch } from '../../../system/launch.ts';
import { findPaths } from '../../../system/paths.ts';
import { caller } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';

export const relay = defineCommand({
  usage: 'relay',
  summary: "Carry the protocol on stdio, with this login as every call's `caller`",
  examples: [['ssh box agt daemon relay', 'as `agt home` does for each of several hosts']],
  options: (yargs) =>
    yargs.option('start', { type: 'boolean', default: true, describe: 'Start the daemon if need be' }),
  async run({ start }) {
    const paths = findPaths();
    const socket = await (start ? dialOrLaunch(paths.daemon, paths) : dialIfRunning(paths.daemon));
    if (!socket) return 1;
    socket.on('error', () => {}).pipe(process.stdout, { end: false });
    createInterface({ input: process.stdin })
      .on('line', (line) => {
        const message = JSON.parse(line);
        if (message.params?.caller) message.params.caller = caller();
        socket.write(`${JSON.stringify(message)}\n`);
      })
      .on('close', () => socket.end());
    await once(socket, 'close');
    return 0;
  },
});
