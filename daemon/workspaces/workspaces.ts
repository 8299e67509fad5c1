import { AgtError } from '../../protocol/errors.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Run } from '../../storage/runs.ts';
import type { Core } from '../core.ts';

/** Snapshots and copies of the directories that conversations work in. */
export class Workspaces {
  constructor(readonly core: Core) {}
  async beginRun(_conversation: Conversation, _run: Run): Promise<void> {}
  async endRun(_conversation: Conversation, _run: Run): Promise<void> {}
  async moveToCopy(_conversation: Conversation, _progress: (text: string) => void): Promise<void> {
    throw new AgtError('Copies are not built yet.');
  }
  async hasUnpickedChanges(_conversation: Conversation): Promise<boolean> {
    return false;
  }
  async remove(_conversation: Conversation): Promise<void> {}
}
