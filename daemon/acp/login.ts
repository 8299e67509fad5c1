import { type FSWatcher, mkdirSync, rmdirSync, rmSync, watch } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgtError, attempt, systemCode } from '../../base/errors.ts';
import { followLinks } from '../../system/links.ts';
import type { Redactor } from '../core/redact.ts';
import { tryLstat } from '../sandbox/mounts.ts';
import type { Login } from './catalog/row.ts';
import { LoginCopy } from './login-copy.ts';

/** Claude takes a lock that has not been touched for this long as abandoned. */
const STALE_MS = 60_000;
/** agt gives the lock back before others may break it, whether or not the sandbox has finished. */
const MAX_HOLD_MS = 45_000;
/** For when a directory cannot be watched. */
const POLL_MS = 1000;
const RETRY_MS = 50;
/** An agent reads its refresh token at most this long before it connects. */
const READ_AHEAD_MS = 5000;

const isTaken = (lock: string) => Date.now() - (tryLstat(lock)?.mtimeMs ?? 0) < STALE_MS;

function tryLock(lock: string): boolean {
  if (isTaken(lock)) return false;
  attempt(() => rmdirSync(lock));
  try {
    mkdirSync(lock);
    return true;
  } catch (error) {
    if (systemCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/**
 * Shares the person's login with a sandbox, which cannot be let into their directory. agt takes the renewal lock there
 * on the sandbox's behalf, and shows the sandbox when another has it.
 */
export class SharedLogin {
  readonly #copy: LoginCopy;
  readonly #ownFile: string;
  readonly #personsLock: string;
  /** Unset for an agent that has no lock. Its sandboxes then share one that only agt takes. */
  readonly #ownLock: string | undefined;
  readonly #watchers: FSWatcher[];
  readonly #poll: NodeJS.Timeout;
  /** When agt took the person's lock, while it has it. */
  #heldSince: number | undefined;
  /** Whether the lock in the sandbox is agt's, and stands for somebody else's. */
  #isShowingLock = false;
  #arrivedAt = 0;

  constructor(
    private readonly login: Login,
    directories: { persons: string; own: string },
    redact: Redactor,
    private readonly onError: (error: unknown) => void,
  ) {
    const { persons, own } = directories;
    const personsFile = join(persons, login.file);
    this.#ownFile = join(own, login.file);
    this.#personsLock = join(persons, login.lock ?? `${login.file}.agt.lock`);
    this.#ownLock = login.lock && join(own, login.lock);
    this.#removeOwn();
    this.#copy = new LoginCopy(personsFile, this.#ownFile, redact);
    this.#copy.sync();
    const watched = new Set([persons, dirname(followLinks(personsFile)), own]);
    this.#watchers = [...watched].flatMap(
      (directory) => attempt(() => watch(directory, { persistent: false }, this.#onChange).on('error', () => {})) ?? [],
    );
    this.#poll = setInterval(this.#trySync, POLL_MS).unref();
    this.#trySync();
  }

  /**
   * Resolves once a connection that the agent began at `began` may go ahead. A renewal waits for the person's lock here,
   * because two sandboxes can take their own at the same moment, and is refused if its token is spent by then.
   */
  async admit(host: string, began: number, ended: AbortSignal): Promise<void> {
    if (!this.login.renewedAt?.includes(host) || (this.#ownLock && !this.#isRenewing())) return;
    while (!this.#hold()) await sleep(RETRY_MS, undefined, { signal: ended });
    if (this.#copy.sync() === 'in') this.#arrivedAt = Date.now();
    if (this.#arrivedAt < began - READ_AHEAD_MS) return;
    if (!this.#ownLock) this.#release();
    throw new AgtError('The login has just been renewed elsewhere. Read it again.');
  }

  /** Call it once the agent has ended. */
  close(): void {
    clearInterval(this.#poll);
    for (const watcher of this.#watchers) watcher.close();
    try {
      this.#copy.sync();
      this.#removeOwn();
    } catch (error) {
      this.onError(error);
    }
    this.#release();
  }

  readonly #onChange = (_event: string, name: string | null) => {
    if (name === null || name === this.login.file || name.endsWith('.lock')) this.#trySync();
  };

  readonly #trySync = () => {
    try {
      this.#sync();
    } catch (error) {
      this.onError(error);
    }
  };

  /** The locks are looked at first and changed last, so that a login always arrives before its lock is seen to be free. */
  #sync(): void {
    const isRenewing = this.#isRenewing();
    const isTakenElsewhere = this.#heldSince === undefined && isTaken(this.#personsLock);
    const went = this.#copy.sync();
    if (went === 'in') this.#arrivedAt = Date.now();
    const isOverdue = Date.now() - (this.#heldSince ?? Infinity) > MAX_HOLD_MS;
    if (isOverdue || (this.#ownLock ? !isRenewing : went === 'out')) this.#release();
    else if (isRenewing && !isTakenElsewhere) this.#hold();
    if (this.#ownLock && !isRenewing && isTakenElsewhere !== this.#isShowingLock) {
      if (this.#isShowingLock) rmSync(this.#ownLock, { force: true, recursive: true });
      this.#isShowingLock = isTakenElsewhere && tryLock(this.#ownLock);
    }
  }

  #isRenewing(): boolean {
    return this.#ownLock !== undefined && !this.#isShowingLock && isTaken(this.#ownLock);
  }

  #hold(): boolean {
    if (this.#heldSince === undefined && tryLock(this.#personsLock)) this.#heldSince = Date.now();
    return this.#heldSince !== undefined;
  }

  #release(): void {
    if (this.#heldSince !== undefined) attempt(() => rmdirSync(this.#personsLock));
    this.#heldSince = undefined;
  }

  #removeOwn(): void {
    for (const path of [this.#ownFile, this.#ownLock]) if (path) rmSync(path, { force: true, recursive: true });
  }
}
