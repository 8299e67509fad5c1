import { basename, join, relative } from 'node:path';
import { expandHome } from '../../system/home.ts';
import { isWithin, mayBeWithin } from '../../system/paths.ts';
import { isRemote } from '../core/copy-roots.ts';
import { isSecretFile } from '../core/secret-files.ts';
import { outputDirectory, remotePaths } from '../core/terminal-keys.ts';
import {
  below,
  isSandboxed,
  type Located,
  locateAmong,
  ownDirectories,
  shownWorkspace,
  viewMounts,
} from '../sandbox/locate.ts';
import type { Mount } from '../sandbox/mounts.ts';
import type { PolicyContext } from './verdict.ts';

/** Decides which files a conversation may read without asking. */
export class FileAccess {
  readonly workspace: string;
  readonly home: string | undefined;
  readonly #mounts: Mount[];
  readonly #own: string[];
  #guarded: string[] | undefined;

  /** `sandboxed` says whether paths resolve as in the sandbox. By default they resolve as for the file tools. */
  constructor(
    private readonly context: PolicyContext,
    sandboxed = isSandboxed(context.conversation),
  ) {
    this.workspace = shownWorkspace(context.conversation);
    this.home = context.env.HOME;
    this.#mounts = viewMounts(context.conversation, sandboxed);
    this.#own = ownDirectories(context.conversation, sandboxed);
  }

  /** A path's place below the workspace, an added directory or the sandbox's `/tmp`. Undefined if it is in none. */
  belowOwn(shown: string): string | undefined {
    return below(this.#own, shown);
  }

  locate(path: string, cwd?: string): Located {
    return locateAmong(this.#mounts, this.context.conversation, path, cwd);
  }

  /** Whether every path leads to the same file for the daemon as for the conversation's shell. */
  get seesAsDaemon(): boolean {
    return this.#mounts.every(({ at, from }) => at === from);
  }

  /** Why a person must be asked before this file's name and size, or its content, are read. */
  objection(path: string, cwd: string | undefined, access: 'list' | 'read'): string | undefined {
    if (path === '/dev/null') return undefined;
    const file = this.locate(path, cwd);
    if (this.#isSavedOutput(file)) return undefined;
    if (this.belowOwn(file.shown) === undefined && below(this.context.skillFolders(), file.shown) === undefined) {
      return `${path === file.shown ? path : `${path} (${file.shown})`} is outside the workspace`;
    }
    // A link's own name counts too: `.env` may point to `config/development`.
    const name = basename(path);
    const isSecret =
      access === 'read' && (this.withholds(file.shown) || (name !== basename(file.shown) && isSecretFile(name)));
    return isSecret ? `${file.inside || path} ${this.whyWithheld(file.shown)}` : undefined;
  }

  /** Whether a file in the workspace is secret. `shown` must have its symlinks followed. */
  isSecret(shown: string): boolean {
    return isSecretFile(`/${this.belowOwn(shown) ?? shown}`) || this.isGuarded(shown) || this.isUnderRule(shown);
  }

  /** Whether a path's own name, or that of the file that it leads to, is a secret file's. */
  hasSecretName(path: string): boolean {
    const { shown } = this.locate(path);
    return isSecretFile(basename(path)) || isSecretFile(`/${this.belowOwn(shown) ?? shown}`);
  }

  /** As `isSecret`, for a file whose content is about to be shown. */
  withholds(shown: string): boolean {
    return this.isSecret(shown);
  }

  whyWithheld(shown: string): string {
    return this.isUnderRule(shown) ? 'falls under a Read rule' : 'may hold secrets';
  }

  /** A `Read` rule that denies or asks also holds where a search or a diff would show the file. */
  isUnderRule(shown: string): boolean {
    const { deny, ask } = this.context.rules;
    return [deny, ask].some((rules) => rules.forPath(['Read'], shown));
  }

  /** Whether a path is agt's own, hidden by the config or the kernel's. A wide workspace can contain these. */
  isGuarded(shown: string): boolean {
    const { paths, config } = this.context;
    this.#guarded ??= [paths.configDir, paths.state, '/proc', '/dev', '/sys', ...config.sandbox.hidden]
      .map((path) => this.locate(expandHome(path, this.home)).shown)
      .filter((directory) => !isWithin(directory, this.workspace));
    return this.#guarded.some((directory) => mayBeWithin(directory, shown));
  }

  /** The directory that a copy stands in for, if the copy could not be mounted over it. */
  get exposedOrigin(): string | undefined {
    const { origin, machine } = this.context.conversation;
    return origin !== null && machine === null && origin !== this.workspace ? origin : undefined;
  }

  /** Whether shell text spells out the path of the exposed origin. */
  namesOrigin(text: string): boolean {
    const origin = this.exposedOrigin;
    if (origin === undefined) return false;
    const unquoted = (quoted: string) => quoted.replace(/["'\\]/g, '');
    const belowHome = this.home && isWithin(this.home, origin) ? relative(this.home, origin) : undefined;
    const spellings = belowHome ? ['~', '$HOME', '${HOME}'].map((home) => join(home, belowHome)) : [];
    const rest = unquoted(text.replaceAll(this.workspace, ''));
    return [origin, ...spellings].some((path) =>
      rest
        .split(unquoted(path))
        .slice(1)
        .some((after) => !/^[\w.-]/.test(after)),
    );
  }

  #isSavedOutput({ shown }: Located): boolean {
    if (!shown.endsWith('.txt')) return false;
    const { lineage, conversation } = this.context;
    const paths = isRemote(conversation) ? remotePaths : this.context.paths;
    return lineage.some((id) => isWithin(this.locate(outputDirectory(paths, id)).shown, shown));
  }
}
