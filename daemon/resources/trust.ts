import { createHash } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { attempt } from '../../base/errors.ts';
import type { TrustRow, TrustTable } from '../../storage/trust.ts';
import { isWithin } from '../../system/paths.ts';
import type { Gap } from './found.ts';
import { scriptsOf } from './hook-scripts.ts';
import type { Hook } from './hooks.ts';
import { mainCheckoutOf } from './main-checkout.ts';
import type { SettingsRule } from './rules.ts';
import type { ProjectServer } from './servers.ts';

/** What a person says of their own settings holds in every project, so it is stored under this in place of one. */
const EVERYWHERE = '~';

/** Something other than a hook, a server or a rule that a person can agree to. */
export interface Consent {
  /** `gap`: to be asked in place of a project's hook that agt cannot run. `waiver`: not to be. */
  name: 'disableAllHooks' | 'gap' | 'waiver';
  path: string;
  personal: boolean;
  about?: string;
}

export type Trustable = Hook | ProjectServer | SettingsRule | Consent;

export const consentTo = (name: 'gap' | 'waiver', { path, guard }: Gap): Consent => ({
  name,
  path,
  personal: guard.personal,
  about: JSON.stringify([guard.matcher, guard.written]),
});

const isPersonal = (item: Trustable) => 'personal' in item && item.personal;

/** A rule that only forbids needs no trust. One that allows does, even the person's own: it was written for another agent. */
export const needsTrust = (item: Trustable): boolean => ('tool' in item ? item.name === 'allow' : !isPersonal(item));

/** A larger file is a compiled program, and goes by its size and time, since reading it would hold the daemon up. */
const MAX_HASHED_BYTES = 8 * 1024 * 1024;

function hashOf(path: string): string {
  const stats = attempt(() => statSync(path));
  if (!stats?.isFile()) return 'missing';
  if (stats.size > MAX_HASHED_BYTES) return `${stats.size} ${stats.mtimeMs}`;
  return attempt(() => createHash('sha256').update(readFileSync(path)).digest('base64url')) ?? 'unreadable';
}

/** What a person has agreed to in one project, as it was when first looked at. A linked worktree has its main checkout's answers too. */
export class Trust {
  #rows: TrustRow[] | undefined;
  readonly #scripts = new Map<Hook, string[]>();

  /** `root` has the files, and is `project` or a copy of it. */
  constructor(
    private readonly table: TrustTable,
    private readonly project: string,
    private readonly root: string,
    private readonly home: string,
  ) {}

  /** Undefined until the person has been asked. */
  answerTo(item: Trustable): boolean | undefined {
    const { digest } = this.identify(item);
    const answers = this.#all.filter((each) => each.digest === digest);
    return answers[0] && answers.some(({ trusted }) => trusted);
  }

  /** Whether its file was trusted, and has since changed so that this has no answer. */
  hasLapsed(item: Trustable): boolean {
    const { file } = this.identify(item);
    return this.answerTo(item) === undefined && this.#all.some((row) => row.file === file && row.trusted);
  }

  /** The same in every copy of the project, and different after any change to what would run. */
  identify(item: Trustable): Omit<TrustRow, 'trusted'> {
    const { path, directory: _, ...rest } = { directory: '', ...item };
    const file = isPersonal(item) ? path : relative(this.root, path);
    const digest = createHash('sha256')
      .update(JSON.stringify([file, rest, ...('event' in item && !item.personal ? this.#scriptsOf(item) : [])]))
      .digest('base64url');
    return { file, digest };
  }

  /** The name and a hash of each of the project's files that a hook executes. They are read once. */
  #scriptsOf(hook: Hook): string[] {
    // A hook may name the person's directory by its path, which in a copy leads to the copy.
    const realOf = (path: string) =>
      isWithin(this.project, path) && !isWithin(this.root, path) ? join(this.root, relative(this.project, path)) : path;
    const read = () =>
      scriptsOf(hook, { cwd: hook.directory, env: { ...hook.env, HOME: this.home }, realOf })
        .map(realOf)
        .filter((path) => isWithin(this.root, path))
        .map((path) => `${relative(this.root, path)} ${hashOf(path)}`);
    const scripts = this.#scripts.get(hook) ?? read();
    this.#scripts.set(hook, scripts);
    return scripts;
  }

  /** Stores an answer to those of `items` that have these digests. What is trusted already stays so. */
  record(items: Trustable[], digests: string[], trust: boolean): void {
    const rowOf = (item: Trustable): TrustRow[] => {
      const identity = this.identify(item);
      const answer = this.answerTo(item) || (digests.includes(identity.digest) ? trust : this.answerTo(item));
      return answer === undefined ? [] : [{ ...identity, trusted: answer ? 1 : 0 }];
    };
    // Trust that a worktree inherits is not stored again, so that it ends with the main checkout's.
    const inherited = this.#keys.slice(1).flatMap((key) => this.table.of(key));
    const isOwn = (row: TrustRow) => !inherited.some(({ digest, trusted }) => trusted && digest === row.digest);
    this.table.replace(
      this.project,
      items
        .filter((item) => !isPersonal(item))
        .flatMap(rowOf)
        .filter(isOwn),
    );
    this.table.replace(EVERYWHERE, items.filter(isPersonal).flatMap(rowOf));
  }

  /** Forgets every answer that holds in the project, and returns how many were a yes. */
  revoke(): number {
    const { length } = this.#all.filter(({ trusted }) => trusted);
    for (const key of this.#keys) this.table.forget(key);
    return length;
  }

  get #keys(): string[] {
    return [...new Set([this.project, mainCheckoutOf(this.project), EVERYWHERE])];
  }

  get #all(): TrustRow[] {
    this.#rows ??= this.#keys.flatMap((key) => this.table.of(key));
    return this.#rows;
  }
}
