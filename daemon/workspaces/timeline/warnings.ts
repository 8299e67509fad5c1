import type { Core } from '../../core/core.ts';

/** Gives a conversation a warning, unless it has had that one. */
export function warnOnce({ store, conversations }: Core, conversation: string, text: string): void {
  if (!store.conversations.get(conversation) || !store.workspaces.isNewWarning(conversation, text)) return;
  conversations.noteForPerson(conversation, 'workspace', text, 'warning');
}
