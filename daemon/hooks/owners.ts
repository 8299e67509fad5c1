// A definition's or a skill's hooks hold in the conversation that uses it, and in all that it starts. That is stored
// beside the conversation's grants, so it outlasts compaction and the daemon.

import type { Core } from '../core/core.ts';

const subjectOf = (owner: string) => `hooks of ${owner}`;

export function takeIntoUse({ store }: Core, conversation: string, owners: string[]): void {
  for (const owner of owners) store.requests.accept(conversation, { subject: subjectOf(owner) });
}

export const isInUse = ({ store, conversations }: Core, conversation: string, owner: string): boolean =>
  conversations.lineage(conversation).some(({ id }) => store.requests.isGranted(id, subjectOf(owner)));
