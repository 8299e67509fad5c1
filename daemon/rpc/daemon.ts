import type { daemonMethods } from '../../protocol/methods/daemon.ts';
import { version } from '../../protocol/version.ts';
import { requirePerson } from '../runs/guard.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';
import type { Watchers } from './watchers.ts';

export function daemonHandlers(
  services: Services,
  watchers: Watchers,
  exit: () => void,
): HandlersOf<typeof daemonMethods> {
  const { paths, terminals, sandbox, runs, store, mcp, log } = services;
  return {
    'daemon.version': () => version,

    'daemon.status': async () => ({
      pid: process.pid,
      pty_host_pid: await terminals.hostPid(),
      socket: paths.daemon.socket,
      version,
    }),

    async 'daemon.stop'({ all, handover }) {
      // What is handed over holds each run's keys.
      if (handover) await requirePerson(services, handover, 'Restarting the daemon');
      const live = runs
        .allLive()
        // A delegate is resumed by its parent, if that is at work too.
        .filter(
          ({ scope: { conversation } }) => conversation.kind !== 'delegate' || !runs.live(conversation.parent ?? ''),
        )
        .map(({ id, setup }) => ({ conversation: id, caller: { ...setup.caller, pid: undefined } }));
      watchers.sayGoodbye(handover !== undefined);
      // Runs stay as they are now, and do not record what the teardown does to their tools.
      store.freezeTranscripts();
      await mcp.close().catch(log);
      if (all)
        await terminals
          .stopHost()
          .then(() => sandbox.releaseAll())
          .catch(log);
      // After the answer has been written.
      setImmediate(exit);
      return handover ? live : [];
    },
  };
}
