import { AgtError } from '../../base/errors.ts';
import type { Events } from '../../protocol/methods/index.ts';
import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import { Disconnected } from '../../system/rpc-client.ts';
import type { Daemon } from './connect.ts';
import { awaitRestart, departureOf, RESTART_MS } from './reconnect.ts';

/** Each listener also gets the connection in use, which changes when the daemon restarts. */
export type Listeners = { [E in keyof Events]?: (payload: Events[E], daemon: Daemon) => void };

export const isLive = ({ status }: ConversationInfo): boolean => status === 'running' || status === 'waiting';

export function exitCodeOf({ status, limit }: Pick<ConversationInfo, 'status' | 'limit'>): number {
  if (limit) return 3;
  return status === 'done' ? 0 : 1;
}

/** Watches conversations, through any restart of the daemon, until none is live. Entries past `after` are replayed. */
export async function watchUntilEnded(
  daemon: Daemon,
  ids: string[],
  listeners: Listeners = {},
  after?: number,
  unattended = !process.stderr.isTTY && !process.stdout.isTTY,
): Promise<ConversationInfo[]> {
  const ended = new Map<string, ConversationInfo>();
  const cursors = new Map<string, number>();
  let resumesBy = 0;

  const watchOn = (daemon: Daemon) =>
    new Promise<'ended' | 'restarting'>((resolve, reject) => {
      const settle = (info: ConversationInfo) => {
        // Between a restart and its resume, a run shows as interrupted.
        const expected = info.status === 'interrupted' && Date.now() < resumesBy;
        if (expected)
          setTimeout(
            () => daemon.call('conversation.watch', { conversation: info.id }).catch(reject),
            resumesBy - Date.now(),
          ).unref();
        if (!isLive(info) && !expected && !ended.has(info.id)) ended.set(info.id, info);
        if (ids.every((id) => ended.has(id))) resolve('ended');
      };
      for (const [event, listener] of Object.entries(listeners)) {
        daemon.on(
          event as keyof Events,
          (payload) => ended.size < new Set(ids).size && listener(payload as never, daemon),
        );
      }
      daemon.on('entry', ({ conversation, entry }) => cursors.set(conversation, entry.id));
      daemon.on('conversation.rewound', ({ conversation, head }) => cursors.set(conversation, head ?? 0));
      daemon.on('conversation.changed', ({ info }) => ids.includes(info.id) && settle(info));
      daemon.on('conversation.removed', ({ conversation }) => {
        if (ids.includes(conversation) && !ended.has(conversation))
          reject(new AgtError(`${conversation} was deleted.`));
      });
      const lost = `The daemon ended, which interrupted the run. Its terminals live on: \`agt resume ${ids[0]}\` carries it on.`;
      void departureOf(daemon).then((departure) =>
        departure === 'restarting' ? resolve('restarting') : reject(new Disconnected(lost)),
      );
      for (const conversation of ids) {
        daemon
          .call('conversation.watch', { conversation, after: cursors.get(conversation) ?? after, unattended })
          .catch((error) => error instanceof Disconnected || reject(error));
      }
    });

  for (let current = daemon; ids.length > 0 && (await watchOn(current)) === 'restarting'; ) {
    resumesBy = Date.now() + RESTART_MS;
    current = await awaitRestart(resumesBy);
  }
  return ids.flatMap((id) => ended.get(id) ?? []);
}
