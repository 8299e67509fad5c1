import { UsageError } from '../../../base/errors.ts';
import type { SandboxPorts } from '../../../protocol/shapes/terminal.ts';
import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { idArgument, numberOption } from '../../options.ts';
import { print, printJson, say } from '../../print/output.ts';
import { forwardLine, readForward } from '../../print/ports.ts';

export const forward = defineCommand({
  usage: 'forward <id> [port]',
  summary: "Offer a port of a sandbox or container on this machine's loopback",
  examples: [
    ['agt forward shop 3000', 'its dev server, at localhost:3000'],
    ['agt forward shop 3000:8080', 'at localhost:8080'],
    ['agt forward shop', 'what listens there, and what is forwarded'],
  ],
  options: (yargs) =>
    yargs
      .positional('id', { ...idArgument, demandOption: true })
      .positional('port', { type: 'string', describe: 'PORT, or PORT:LOCAL' })
      .option('stop', numberOption('stop', 'Stop forwarding this port', { whole: true })),
  async run({ id: conversation, port, stop, json }) {
    if (port !== undefined && stop) throw new UsageError('Give a port to forward, or --stop PORT, but not both.');
    const wanted = port === undefined ? undefined : readForward(port);
    const daemon = await connect();
    const ports = await (stop
      ? daemon.call('port.stop', { conversation, port: stop })
      : wanted
        ? daemon.call('port.forward', { conversation, caller: caller(), ...wanted })
        : daemon.call('port.list', { conversation }));
    if (json) printJson(ports);
    else if (stop) say(`Port ${stop} is no longer forwarded.`);
    else if (!wanted) list(ports);
    else {
      print(forwardLine(wanted));
      if (!ports.listening.includes(wanted.port)) say('Nothing listens on it yet.');
    }
  },
});

function list({ forwards, listening }: SandboxPorts): void {
  const others = listening.filter((port) => !forwards.some((each) => each.port === port));
  const lines = [...forwards.map(forwardLine), ...others.map((port) => `Port ${port} listens, and is not forwarded`)];
  if (lines.length > 0) print(lines.join('\n'));
  else say('Nothing listens in its sandbox, and nothing is forwarded.');
}
