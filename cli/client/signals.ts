import { connectIfRunning } from './connect.ts';

/**
 * Calls `start`. From just before that until `restoreSignals`, Ctrl+C and SIGTERM stop the conversation that it starts,
 * and a second one leaves at once. A hang-up still just ends this process, which leaves the run going.
 */
export function stopOnSignals<T>(start: () => Promise<T>, idOf: (started: T) => string) {
  let stopping = false;
  async function stop() {
    if (stopping) process.exit(1);
    stopping = true;
    try {
      const conversation = idOf(await starting);
      await (await connectIfRunning())?.call('conversation.stop', { conversation });
    } catch {
      // Whoever follows the run reports why it could not start, or that the daemon is gone.
    }
  }
  process.on('SIGINT', stop).on('SIGTERM', stop);
  const starting = start();
  return { starting, restoreSignals: () => void process.off('SIGINT', stop).off('SIGTERM', stop) };
}
