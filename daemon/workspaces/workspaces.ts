import type { Conversation } from '../../storage/conversations.ts';
import type { Run } from '../../storage/runs.ts';
import type { Core } from '../core.ts';

/** Snapshots and copies of the directories that conversations work in. */
export declare class Workspaces {
  constructor(core: Core);
  /** Takes the snapshot that a run starts from, also when it is resumed. Never rejects. */
  beginRun(conversation: Conversation, run: Run): Promise<void>;
  /** Takes the snapshot that a run ends with. Never rejects. */
  endRun(conversation: Conversation, run: Run): Promise<void>;
  /** Moves a new conversation into a copy of its workspace. */
  moveToCopy(conversation: Conversation, progress: (text: string) => void): Promise<void>;
  /** Whether deleting it would lose changes that were never picked. */
  hasUnpickedChanges(conversation: Conversation): Promise<boolean>;
  /** Deletes its copy, and the snapshots that nothing else reaches. Its row still exists. */
  remove(conversation: Conversation): Promise<void>;
}
