import type { Sql } from './sql.ts';

export interface Copy {
  conversation: string;
  family: string;
  home: string;
  root: string;
  /** The person's files that it descends from, perhaps through other copies. */
  base: string;
  /** Its own files when it was made. */
  start: string;
  /** The last entry that it shares with its parent. */
  entry: number | null;
  /** The family's change sets whose changes are in `base`. */
  inherits: number[];
  /** The commit that the person had checked out in `base`. */
  head: string | null;
  /** The tree of its files when they were last made into a branch. */
  branched: string | null;
  /** While a check runs in it: the snapshot that its files go back to. */
  checking: string | null;
}

/** A contestant's latest check. Without a `code` it has yet to run. */
export interface Check {
  conversation: string;
  command: string;
  tree: string | null;
  code: number | null;
  output: string;
}

/** A change of several files that is under way. `plan` is JSON. */
export interface Journal {
  staging: string;
  phase: 'staging' | 'swapping' | 'settled';
  plan: string;
}

/** Copies, their checks, and the journals of changes to several files. */
export class WorkspaceTable {
  constructor(private readonly sql: Sql) {}

  addCopy(copy: Omit<Copy, 'branched' | 'checking'>): void {
    this.sql.run(
      `INSERT INTO copies (conversation, family, home, root, base, start, entry, inherits, head)
       VALUES (@conversation, @family, @home, @root, @base, @start, @entry, @inherits, @head)`,
      { ...copy, inherits: JSON.stringify(copy.inherits) },
    );
  }

  markCopy(conversation: string, column: 'branched' | 'checking', value: string | null): void {
    this.sql.run(`UPDATE copies SET ${column} = ? WHERE conversation = ?`, value, conversation);
  }

  /** The stamps of the ignored files that checks created in a copy, by name. */
  checkOutputOf(copy: string): Map<string, string> {
    const query = 'SELECT name, stamp FROM check_output WHERE copy = ?';
    return new Map(this.sql.all<{ name: string; stamp: string }>(query, copy).map(({ name, stamp }) => [name, stamp]));
  }

  setCheckOutput(copy: string, stamps: [name: string, stamp: string][]): void {
    this.sql.run('DELETE FROM check_output WHERE copy = ?', copy);
    for (const [name, stamp] of stamps) this.sql.run('INSERT INTO check_output VALUES (?, ?, ?)', copy, name, stamp);
  }

  deleteCopy(conversation: string): void {
    this.sql.run('DELETE FROM copies WHERE conversation = ?', conversation);
  }

  copyOf(conversation: string): Copy | undefined {
    return this.#copies('conversation = ?', conversation)[0];
  }

  copiesOf(family: string): Copy[] {
    return this.#copies('family = ?', family);
  }

  familyOf(conversation: string): string {
    return this.copyOf(conversation)?.family ?? conversation;
  }

  copiesBeingChecked(): Copy[] {
    return this.#copies('checking IS NOT NULL');
  }

  /** Every snapshot that a copy of `home` refers to. */
  snapshotsIn(home: string): string[] {
    return this.#copies('home = ?', home).flatMap(({ base, start, checking }) => [base, start, checking ?? start]);
  }

  saveCheck(check: Check): void {
    this.sql.run('INSERT OR REPLACE INTO checks VALUES (@conversation, @command, @tree, @code, @output)', check);
  }

  checkOf(conversation: string): Check | undefined {
    return this.sql.get('SELECT * FROM checks WHERE conversation = ?', conversation);
  }

  addJournal(journal: Journal): void {
    this.sql.run('INSERT INTO journals VALUES (@staging, @phase, @plan)', journal);
  }

  setPhase(staging: string, phase: Journal['phase']): void {
    this.sql.run('UPDATE journals SET phase = ? WHERE staging = ?', phase, staging);
  }

  deleteJournal(staging: string): void {
    this.sql.run('DELETE FROM journals WHERE staging = ?', staging);
  }

  journals(): Journal[] {
    return this.sql.all('SELECT * FROM journals ORDER BY rowid DESC');
  }

  /** True the first time that a conversation is given this warning. */
  isNewWarning(conversation: string, text: string): boolean {
    return this.sql.run('INSERT OR IGNORE INTO workspace_warnings VALUES (?, ?)', conversation, text).changes > 0;
  }

  #copies(where: string, ...values: string[]): Copy[] {
    return this.sql
      .all<Omit<Copy, 'inherits'> & { inherits: string }>(
        `SELECT * FROM copies WHERE ${where} ORDER BY rowid`,
        ...values,
      )
      .map((row) => ({ ...row, inherits: JSON.parse(row.inherits) }));
  }
}
