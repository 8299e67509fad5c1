import { wellFormed } from '../base/well-formed.ts';
import type { Attachment } from '../protocol/shapes/attachment.ts';
import type { ConversationInfo, RunOptions, Status } from '../protocol/shapes/conversation.ts';
import type { Sql } from './sql.ts';

export interface Ending {
  status: Exclude<Status, 'running' | 'waiting'>;
  reason: string | null;
  limit: ConversationInfo['limit'];
  /** Set if the run only waits: for its parent to go on, or for a higher budget. */
  pause: 'parent' | 'budget' | null;
}

/** What was asked of one run. It is stored, so that it still holds after a crash. */
export interface Terms {
  on_request: NonNullable<RunOptions['on_request']>;
  steps_left: number | null;
  timeout: number | null;
  /** JSON: what its answer must pass. */
  goal: string | null;
}

/** The agent's work on one message. Resuming carries on the same row. */
export interface Run extends Terms {
  id: number;
  conversation: string;
  /** The `user` entry that began it. */
  message: number | null;
  status: Exclude<Status, 'waiting'>;
  reason: string | null;
  limit: Ending['limit'];
  pause: Ending['pause'];
  /** How many of its calls and hosts, and its delegates', were refused. */
  denied: number;
  started: number;
  ended: number | null;
}

export class RunTable {
  constructor(private readonly sql: Sql) {}

  begin(conversation: string, message: number | null, terms: Terms): void {
    this.sql.refuseIfFrozen();
    this.sql.run(
      `INSERT INTO runs (conversation, message, status, on_request, steps_left, timeout, goal, started)
       VALUES (@conversation, @message, 'running', @on_request, @steps_left, @timeout, @goal, @now)`,
      { ...terms, conversation, message, now: Date.now() },
    );
  }

  reopen(id: number, terms: Terms): void {
    this.sql.refuseIfFrozen();
    this.sql.run(
      `UPDATE runs SET status = 'running', reason = NULL, "limit" = NULL, pause = NULL, ended = NULL WHERE id = ?`,
      id,
    );
    this.setTerms(id, terms);
  }

  setTerms(id: number, terms: Terms): void {
    const query =
      'UPDATE runs SET on_request = @on_request, steps_left = @steps_left, timeout = @timeout, goal = @goal WHERE id = @id';
    this.sql.run(query, { ...terms, id });
  }

  countStep(conversation: string): void {
    const query =
      "UPDATE runs SET steps_left = steps_left - 1 WHERE conversation = ? AND status = 'running' AND steps_left > 0";
    this.sql.run(query, conversation);
  }

  countDenial(conversation: string): void {
    const query = 'UPDATE runs SET denied = denied + 1 WHERE id = (SELECT max(id) FROM runs WHERE conversation = ?)';
    this.sql.run(query, conversation);
  }

  end(id: number, ending: Ending): void {
    this.sql.refuseIfFrozen();
    const query =
      'UPDATE runs SET status = @status, reason = @reason, "limit" = @limit, pause = @pause, ended = @now WHERE id = @id';
    this.sql.run(query, { ...ending, id, now: Date.now() });
  }

  /** For a daemon that is starting: whatever was running no longer is. */
  interruptAll(reason: string): void {
    this.sql.run(
      `UPDATE runs SET status = 'interrupted', reason = ?,
         ended = (SELECT updated FROM conversations WHERE id = conversation) WHERE status = 'running'`,
      reason,
    );
  }

  delete(id: number): void {
    this.sql.run('DELETE FROM runs WHERE id = ?', id);
  }

  /** Puts back a row as it once was. */
  restore(run: Run): void {
    const columns = Object.keys(run);
    const values = columns.map((column) => `@${column}`);
    this.sql.run(`INSERT OR REPLACE INTO runs (${columns.map((column) => `"${column}"`)}) VALUES (${values})`, run);
  }

  get(id: number): Run | undefined {
    return this.sql.get('SELECT * FROM runs WHERE id = ?', id);
  }

  latest(conversation: string): Run | undefined {
    return this.sql.get('SELECT * FROM runs WHERE conversation = ? ORDER BY id DESC LIMIT 1', conversation);
  }

  /** Oldest first. */
  of(conversation: string): Run[] {
    return this.sql.all('SELECT * FROM runs WHERE conversation = ? ORDER BY id', conversation);
  }

  /** Conversations whose latest run is live or interrupted. */
  unfinished(): string[] {
    const query = `SELECT conversation FROM runs AS run WHERE status IN ('running', 'interrupted')
                   AND id = (SELECT max(id) FROM runs WHERE conversation = run.conversation)`;
    return this.sql.all<{ conversation: string }>(query).map((row) => row.conversation);
  }

  /** Committed before a tool acts, so that after a crash it is known which call may have. */
  markStarted(conversation: string, call: number): void {
    this.sql.run('INSERT OR IGNORE INTO started_calls VALUES (?, ?)', conversation, call);
  }

  hasStarted(conversation: string, call: number): boolean {
    return !!this.sql.get('SELECT 1 FROM started_calls WHERE conversation = ? AND call = ?', conversation, call);
  }

  /** Whether a call of any conversation has started, and has no result. */
  isUnderWay(call: number): boolean {
    return !!this.sql.get('SELECT 1 FROM started_calls WHERE call = ?', call);
  }

  /** The delegates of `parent` that still owe it the answer to a call. */
  owedTo(parent: string): { delegate: string; call: number }[] {
    return this.sql.all(
      `SELECT id AS delegate, call FROM conversations JOIN started_calls ON conversation = id AND call = parent_call
       WHERE parent = ? ORDER BY call`,
      parent,
    );
  }

  clearStarted(conversation: string, call: number): void {
    this.sql.run('DELETE FROM started_calls WHERE conversation = ? AND call = ?', conversation, call);
  }

  enqueue(conversation: string, text: string, attachments?: Attachment[]): void {
    const query = 'INSERT INTO queued_messages (conversation, text, attachments) VALUES (?, ?, ?)';
    this.sql.run(query, conversation, wellFormed(text), attachments ? JSON.stringify(attachments) : null);
  }

  queued(conversation: string): string[] {
    return this.queuedMessages(conversation).map(({ text }) => text);
  }

  /** The queued messages with their attachments. */
  queuedMessages(conversation: string): { text: string; attachments?: Attachment[] }[] {
    const query = 'SELECT text, attachments FROM queued_messages WHERE conversation = ? ORDER BY id';
    return this.sql
      .all<{ text: string; attachments: string | null }>(query, conversation)
      .map(({ text, attachments }) => (attachments ? { text, attachments: JSON.parse(attachments) } : { text }));
  }

  clearQueue(conversation: string): void {
    this.sql.run('DELETE FROM queued_messages WHERE conversation = ?', conversation);
  }
}
