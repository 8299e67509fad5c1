import { AgtError, messageOf } from '../../base/errors.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Runs } from './runs.ts';
import type { RunServices } from './services.ts';

/** Deletes conversations with their delegates, and races with their contestants. Forks outlive their parent. */
export async function removeConversations(
  services: RunServices,
  runs: Runs,
  named: Conversation[],
  force: boolean,
): Promise<string[]> {
  const { store, workspaces } = services;
  const withDependants = (conversation: Conversation): Conversation[] => [
    ...store.conversations
      .children(conversation.id)
      .filter(({ kind }) => kind === 'delegate' || conversation.kind === 'race')
      .flatMap(withDependants),
    conversation,
  ];
  const gather = () => [...new Map(named.flatMap(withDependants).map((each) => [each.id, each])).values()];

  // Once a race has its winner, the losers go with it, and their work can be recalled.
  const decided = new Set(
    named.filter((each) => each.kind === 'race' && workspaces.hasWinner(each)).map(({ id }) => id),
  );
  const isLoser = ({ parent, origin }: Conversation) => origin !== null && decided.has(parent ?? '');

  for (const conversation of force ? [] : gather()) {
    const { id, name } = conversation;
    if (runs.active(id))
      throw new AgtError(`${name ?? id} is running. Stop it with \`agt stop ${id}\`, or add --force.`);
    await services.machines.fetchLast(conversation, false);
    if (await workspaces.hasUnpickedChanges(conversation, isLoser(conversation))) {
      throw new AgtError(
        `${name ?? id} has changes that were never picked. Keep them with \`agt pick ${id}\`, or add --force.`,
      );
    }
  }
  await Promise.all(gather().map(({ id }) => runs.stop(id)));
  // Gathered again, since a run may have started a delegate before it stopped.
  const doomed = gather();
  const ids = doomed.map(({ id }) => id);
  await workspaces.abortChecksFor(ids, async () => {
    const recalls: number[] = [];
    try {
      for (const conversation of doomed) recalls.push(...(await keepWork(services, conversation, force)));
      await Promise.all(ids.map((id) => services.machines.remove(id, force)));
    } catch (error) {
      // The copies stay, and the next try keeps their work anew.
      for (const recall of recalls) await workspaces.forget(recall).catch(services.log);
      throw error;
    }
    for (const conversation of doomed) await remove(services, runs, conversation);
  });
  await store.sweep();
  await services.attachments.sweep();
  await store.shrink();
  return ids;
}

/** Returns the numbers of the recalls that hold what only its copy has. */
async function keepWork(services: RunServices, conversation: Conversation, force: boolean): Promise<number[]> {
  if (force) await services.machines.fetchLast(conversation, true);
  return services.workspaces.keepCopy(conversation, force).catch((error) => {
    const why = `${conversation.name ?? conversation.id}'s work cannot be kept for a recall: ${messageOf(error)}`;
    if (!force) throw new AgtError(`Nothing was deleted, because ${why}. --force deletes it all the same.`);
    services.log(error);
    return [];
  });
}

/** Deletes a conversation in which nothing was ever said or done. */
export async function removeIfUnused(services: RunServices, runs: Runs, id: string): Promise<void> {
  const conversation = services.store.conversations.get(id);
  if (conversation?.head !== null || services.store.rewinds.latest(id)) return;
  await removeConversations(services, runs, [conversation], false);
}

async function remove(services: RunServices, runs: Runs, conversation: Conversation): Promise<void> {
  const { store, conversations } = services;
  const { id } = conversation;
  await services.terminals.remove(id);
  await services.sandbox.release(id, { forget: true });
  await services.workspaces.remove(conversation);
  await runs.stop(id);
  await services.machines.remove(id, true);
  services.exchanges.remove(id);
  const current = store.conversations.get(id);
  if (!current) return;
  services.requests.lapse(id);
  // Published first, while watchers of its parent can still tell whose it is.
  services.bus.publish('conversation.removed', { conversation: id });
  store.conversations.delete(id);
  if (current.parent) conversations.changed(current.parent);
}
