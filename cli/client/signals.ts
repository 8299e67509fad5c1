import { connectIfRunning } from './connect.ts';

/**
 * From now on Ctrl+C and SIGTERM stop these conversations, and a second one leaves at once.
 * A hang-up still just ends this process, which leaves the runs going. Returns a function that undoes it.
 */
export function stopOnSignals(ids: Promise<string[]>): () => void {
  let stopping = false;
  async function stop() {
    if (stopping) process.exit(1);
    stopping = true;
    try {
      const conversations = await ids;
      const daemon = await connectIfRunning();
      await Promise.all(conversations.map((conversation) => daemon?.call('conversation.stop', { conversation })));
    } catch {
      // Whoever follows the run reports why it could not start, or that the daemon is gone.
    }
  }
  ids.catch(() => {});
  process.on('SIGINT', stop).on('SIGTERM', stop);
  return () => void process.off('SIGINT', stop).off('SIGTERM', stop);
}
