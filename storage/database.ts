import { chmodSync, existsSync, rmSync, statSync } from 'node:fs';
import Database from 'better-sqlite3';
import { AgtError, messageOf, systemCode } from '../base/errors.ts';
import { defineFormat1Readers } from './format-1.ts';
import { migrations } from './migrations.ts';
import { Frozen, Sql } from './sql.ts';

/** "agt!", in the header field that SQLite keeps for telling whose file it is. */
const APPLICATION_ID = 0x61677421;
/** A check of every page takes about 2 ms a megabyte. Past this size it is left to `agt doctor`. */
const MAX_CHECKED_BYTES = 64 * 1024 * 1024;

/** Opens the database and brings it up to date. One that is damaged, foreign or newer is refused untouched. */
export function openDatabase(path: string, steps = migrations): Database.Database {
  try {
    return open(path, steps);
  } catch (error) {
    throw isOutOfRoom(error) ? new AgtError(noRoom(error)) : error;
  }
}

function open(path: string, steps: readonly string[]): Database.Database {
  const version = existsSync(path) ? readVersion(path, steps.length) : 0;
  const database = new Database(path);
  chmodSync(path, 0o600);
  // So that deleting a conversation can give its room back. It takes effect only in a new file.
  if (version === 0) database.pragma('auto_vacuum = INCREMENTAL');
  database.pragma('journal_mode = WAL');
  database.pragma('synchronous = FULL');
  // On a Mac, a plain fsync leaves the data in the drive's cache. Node's own syncs there are full ones already.
  database.pragma('fullfsync = ON');
  database.pragma('foreign_keys = ON');
  database.pragma('journal_size_limit = 4194304');
  database.pragma('cache_size = -2000');
  if (version < steps.length) migrate(database, version, steps);
  return database;
}

function readVersion(path: string, latest: number): number {
  const refuse = (why: string) =>
    new AgtError(`${path} ${why}. It was left as it is. Restore a backup, or move it aside to start afresh.`);
  const database = new Database(path, { readonly: true });
  try {
    const read = (pragma: string) => database.pragma(pragma, { simple: true });
    const version = Number(read('user_version'));
    if (version > latest) {
      throw new AgtError(
        `${path} was written by a newer agt (format ${version}; this one reads ${latest}). Upgrade agt.`,
      );
    }
    const empty = !database.prepare('SELECT 1 FROM sqlite_schema').get();
    if (!empty && read('application_id') !== APPLICATION_ID) throw refuse("is not agt's database");
    const verdict = statSync(path).size > MAX_CHECKED_BYTES ? 'ok' : String(read('quick_check(1)'));
    if (verdict !== 'ok') throw refuse(`is damaged (${verdict.split('\n').at(-1)})`);
    return version;
  } catch (error) {
    throw /^SQLITE_(CORRUPT|NOTADB)/.test(systemCode(error) ?? '') ? refuse(`is damaged (${messageOf(error)})`) : error;
  } finally {
    database.close();
  }
}

function migrate(database: Database.Database, from: number, steps: readonly string[]): void {
  if (from > 0) {
    const backup = `${database.name}.v${from}.backup`;
    rmSync(backup, { force: true });
    database.prepare('VACUUM INTO ?').run(backup);
    chmodSync(backup, 0o600);
  }
  defineFormat1Readers(database);
  database.transaction(() => {
    for (const step of steps.slice(from)) database.exec(step);
    database.pragma(`application_id = ${APPLICATION_ID}`);
    database.pragma(`user_version = ${steps.length}`);
  })();
}

/** Reads one state of the database through a connection of its own, as a worker must. No writer waits for it. */
export function readSnapshot<T>(path: string, read: (sql: Sql) => T): T {
  const sql = new Sql(new Database(path, { readonly: true }));
  try {
    return sql.transaction(() => read(sql));
  } finally {
    sql.database.close();
  }
}

/** `ok`, or the first fault found. It reads every page, so the daemon runs it as a job. */
export const checkIntegrity = (path: string): string =>
  readSnapshot(path, ({ database }) => String(database.pragma('integrity_check(1)', { simple: true })));

export const isOutOfRoom = (error: unknown): boolean => /^SQLITE_(FULL|IOERR)/.test(systemCode(error) ?? '');

const noRoom = (error: unknown) =>
  `agt cannot write its database: the disk is full or failing (${messageOf(error)}). Free some space, then try again or \`agt resume\`.`;

/** If `error` came from the database, what to tell a person. */
export function explainStorageError(error: unknown): string | undefined {
  if (error instanceof Frozen) return error.message;
  const code = systemCode(error);
  if (!code?.startsWith('SQLITE_')) return undefined;
  return isOutOfRoom(error) ? noRoom(error) : `agt's database failed: ${messageOf(error)}. Run \`agt doctor\`.`;
}
