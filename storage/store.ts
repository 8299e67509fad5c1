import { AgentSessionTable } from './agent-sessions.ts';
import { isAttached } from './attachments.ts';
import { ChangeSetTable } from './change-sets.ts';
import { ContainerTable } from './containers.ts';
import { ConversationTable } from './conversations.ts';
import { openDatabase } from './database.ts';
import { EntryTable } from './entries.ts';
import { recentPrompts } from './prompts.ts';
import { RecallTable } from './recalls.ts';
import { RequestTable } from './requests.ts';
import { RewindTable } from './rewinds.ts';
import { RunTable } from './runs.ts';
import { prepareIndex } from './search-index.ts';
import { SeenFileTable } from './seen-files.ts';
import { shrink } from './shrink.ts';
import { Sql } from './sql.ts';
import { sweep } from './sweep.ts';
import { TerminalTable } from './terminals.ts';
import { TrustTable } from './trust.ts';
import { WorkspaceTable } from './workspaces.ts';

export type Store = ReturnType<typeof openStore>;

export function openStore(path: string) {
  const sql = new Sql(openDatabase(path));
  prepareIndex(sql);
  return {
    conversations: new ConversationTable(sql),
    entries: new EntryTable(sql),
    runs: new RunTable(sql),
    requests: new RequestTable(sql),
    terminals: new TerminalTable(sql),
    workspaces: new WorkspaceTable(sql),
    containers: new ContainerTable(sql),
    changeSets: new ChangeSetTable(sql),
    recalls: new RecallTable(sql),
    agentSessions: new AgentSessionTable(sql),
    rewinds: new RewindTable(sql),
    seenFiles: new SeenFileTable(sql),
    trust: new TrustTable(sql),
    prompts: (conversation: string, directory: string) => recentPrompts(sql, conversation, directory),
    isAttached: (attachment: string) => isAttached(sql, attachment),
    transaction: <T>(work: () => T) => sql.transaction(work),
    unsynced: <T>(work: () => T) => sql.unsynced(work),
    sweep: () => sweep(sql),
    shrink: () => shrink(sql),
    /** From now on no entry can be added, and no run can begin or end. */
    freezeTranscripts() {
      sql.isFrozen = true;
    },
    isFrozen: () => sql.isFrozen,
    close: () => void sql.database.close(),
  };
}
