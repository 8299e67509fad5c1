import type { Exports } from '../protocol/host.ts';
import type { Sql } from './sql.ts';

/** For how long a person has let a terminal out of the sandbox. */
export const LEFT = { never: 0, forGood: 1, forOneCommand: 2 } as const;

export interface TerminalRow {
  /** `ID:NAME`, or the name of a person's own. */
  key: string;
  conversation: string | null;
  name: string;
  /** The pty host that was last known to hold it. */
  host: string | null;
  left_sandbox: (typeof LEFT)[keyof typeof LEFT];
  /** The command that the agent left running in it. */
  running: string | null;
  /** JSON: the `argv` and `cwd` that a person made it with, if they gave a command. */
  command: string | null;
  cols: number;
  rows: number;
}

/** What a new shell takes over from an old one. */
export interface ShellState {
  /** The workspace's path as that shell saw it. */
  root: string;
  cwd: string;
  exports: Exports;
  sandboxed: boolean;
}

/** Earlier states serve forks from earlier entries. A fork from before these starts in the workspace. */
const MAX_STATES = 1000;

export class TerminalTable {
  constructor(private readonly sql: Sql) {}

  /** Whether a person has a terminal of this name. */
  hasPersonal(name: string): boolean {
    return this.get(name)?.conversation === null;
  }

  get(key: string): TerminalRow | undefined {
    return this.sql.get('SELECT * FROM terminals WHERE key = ?', key);
  }

  of(conversation: string): TerminalRow[] {
    return this.sql.all('SELECT * FROM terminals WHERE conversation = ? ORDER BY rowid', conversation);
  }

  all(): TerminalRow[] {
    return this.sql.all('SELECT * FROM terminals ORDER BY conversation IS NOT NULL, rowid');
  }

  save(row: TerminalRow): void {
    this.sql.run(
      `INSERT INTO terminals VALUES (@key, @conversation, @name, @host, @left_sandbox, @running, @cols, @rows, @command)
       ON CONFLICT DO UPDATE SET host = @host, left_sandbox = @left_sandbox, running = @running`,
      row,
    );
  }

  delete(key: string): void {
    this.sql.run('DELETE FROM terminals WHERE key = ?', key);
  }

  /** The latest state, or the one that held at `entry`. */
  state(key: string, entry = Number.MAX_SAFE_INTEGER): ShellState | undefined {
    const row = this.sql.get<{ root: string; cwd: string; exports: string; sandboxed: number }>(
      'SELECT root, cwd, exports, sandboxed FROM shell_states WHERE terminal = ? AND entry < ? ORDER BY id DESC LIMIT 1',
      key,
      entry,
    );
    return row && { ...row, exports: JSON.parse(row.exports), sandboxed: row.sandboxed === 1 };
  }

  /** The state holds for what comes after `entry`. */
  addState(key: string, entry: number, { root, cwd, exports, sandboxed }: ShellState): void {
    this.sql.transaction(() => {
      this.sql.run(
        'INSERT INTO shell_states (terminal, entry, root, cwd, exports, sandboxed) VALUES (?, ?, ?, ?, ?, ?)',
        ...[key, entry, root, cwd, JSON.stringify(exports), Number(sandboxed)],
      );
      this.sql.run(
        `DELETE FROM shell_states WHERE terminal = @key AND id <=
           (SELECT id FROM shell_states WHERE terminal = @key ORDER BY id DESC LIMIT 1 OFFSET ${MAX_STATES})`,
        { key },
      );
    });
  }

  /** The highest id that any entry has had. */
  lastEntry(): number {
    return this.sql.get<{ seq: number }>("SELECT seq FROM sqlite_sequence WHERE name = 'entries'")?.seq ?? 0;
  }
}
