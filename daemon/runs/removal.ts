import { AgtError } from '../../protocol/errors.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Parts } from './parts.ts';
import type { Runs } from './runs.ts';

/** Deletes conversations with their delegates, and races with their contestants. Forks outlive their parent. */
export async function removeConversations(
  parts: Parts,
  runs: Runs,
  named: Conversation[],
  force: boolean,
): Promise<string[]> {
  const { store, workspaces } = parts;
  const withDependants = (conversation: Conversation): Conversation[] => [
    ...store.conversations
      .children(conversation.id)
      .filter(({ kind }) => kind === 'delegate' || conversation.kind === 'race')
      .flatMap(withDependants),
    conversation,
  ];
  const gather = () => [...new Map(named.flatMap(withDependants).map((each) => [each.id, each])).values()];

  for (const conversation of force ? [] : gather()) {
    const { id, name } = conversation;
    if (runs.latest(id)?.status === 'running')
      throw new AgtError(`${name ?? id} is running. Stop it with \`agt stop ${id}\`, or add --force.`);
    if (await workspaces.hasUnpickedChanges(conversation)) {
      throw new AgtError(
        `${name ?? id} has changes that were never picked. Keep them with \`agt pick ${id}\`, or add --force.`,
      );
    }
  }
  await Promise.all(gather().map(({ id }) => runs.stop(id)));
  // Gathered again, since a run may have started a delegate before it stopped.
  const doomed = gather();
  for (const conversation of doomed) await remove(parts, runs, conversation);
  store.shrink();
  return doomed.map(({ id }) => id);
}

async function remove(parts: Parts, runs: Runs, conversation: Conversation): Promise<void> {
  const { store, conversations } = parts;
  const { id } = conversation;
  await parts.terminals.remove(id);
  await parts.sandbox.release(id, { forget: true });
  await parts.workspaces.remove(conversation);
  await runs.stop(id);
  parts.exchanges.remove(id);
  const current = store.conversations.get(id);
  if (!current) return;
  parts.requests.lapse(id);
  // Published first, while watchers of its parent can still tell whose it is.
  parts.bus.publish('conversation.removed', { conversation: id });
  store.transaction(() => {
    store.conversations.delete(id);
    store.entries.release(id);
  });
  if (current.parent) conversations.changed(current.parent);
}
