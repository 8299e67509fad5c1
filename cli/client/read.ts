import { connectIfRunning, type Daemon } from './connect.ts';

/** Tells the daemon that these answers have been shown. If that fails, they merely stay unread. */
export async function markRead(daemon: Daemon, conversations: { id: string; unread: boolean }[]): Promise<void> {
  for (const { id: conversation } of conversations.filter(({ unread }) => unread)) {
    const tell = (on: Daemon | undefined) => on?.call('conversation.read', { conversation });
    // The daemon may have been restarted meanwhile.
    await tell(daemon)?.catch(() =>
      connectIfRunning()
        .then(tell)
        .catch(() => {}),
    );
  }
}
