import { JSONRPCErrorCode } from 'json-rpc-2.0';
import { AgtError, errorCodes, messageOf, systemCode } from '../base/errors.ts';
import { visible } from '../base/visible.ts';
import { commands, groups } from './commands/index.ts';
import { showHome } from './commands/view/home.ts';
import { overview } from './help.ts';
import { dispatch, takeHosts } from './parse.ts';
import { flushed, print, say } from './print/output.ts';
import { err } from './print/style.ts';

async function main(args: string[]): Promise<number> {
  if (args[0] === '__complete') return (await import('./completion/index.ts')).complete(commands, args.slice(1));
  const { hosts, rest } = takeHosts(args);
  const remote = hosts.length > 0 && (await import('./remote/index.ts'));
  if (remote && rest.join() === 'home' && remote.hostsIn(hosts).length > 1) return showHome(remote.hostsIn(hosts));
  if (remote) return remote.runRemotely(hosts, rest);
  if (!/^(-h|--help|help)$/.test(rest.join(' '))) return dispatch(commands, rest);
  print(overview(groups));
  return 0;
}

function report(error: unknown): number {
  const code = error instanceof AgtError ? error.code : errorCodes.failed;
  const outdated = code === JSONRPCErrorCode.MethodNotFound;
  const message = outdated
    ? 'The running daemon is too old for this command. Run `agt daemon restart`.'
    : messageOf(error);
  say(`${err.red('agt:')} ${visible(message)}`);
  return code === errorCodes.usage || code === JSONRPCErrorCode.InvalidParams ? 2 : 1;
}

// The reader has gone, as under `| head`, or the terminal has closed. Neither stops a run.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => process.exit(systemCode(error) === 'EPIPE' ? 0 : 1));
}
process.on('uncaughtException', (error) => process.exit(report(error)));

void main(process.argv.slice(2))
  .catch(report)
  .then(async (exitCode) => {
    await Promise.all([flushed(process.stdout), flushed(process.stderr)]);
    process.exit(exitCode);
  });
