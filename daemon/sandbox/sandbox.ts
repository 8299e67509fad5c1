import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Environment } from '../../base/environment.ts';
import { AgtError } from '../../base/errors.ts';
import { findBash } from '../../system/bash.ts';
import { followLinks } from '../../system/links.ts';
import { isWithin } from '../../system/paths.ts';
import { removeDirectory } from '../../system/remove.ts';
import type { Launch } from '../../system/script.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import { Fatal } from '../core/halt.ts';
import { projectOf } from '../core/permissions.ts';
import type { Scope } from '../core/scope.ts';
import { outputDirectory } from '../core/terminal-keys.ts';
import { type Abilities, probeSandbox, program, restrictions } from './bubblewrap.ts';
import { cachesOf } from './cache-store.ts';
import { privateCaches } from './caches.ts';
import { sandboxEnvironment } from './environment.ts';
import { isFailedStash, likelyCause, maskedFailure, missesMachineTmp } from './explain.ts';
import { gitMounts } from './git-mounts.ts';
import { guardFilesOf, guardMounts } from './guard-files.ts';
import { guardedHome, homeMounts } from './home-mounts.ts';
import { sandboxLayout } from './layout.ts';
import {
  addedDirectories,
  copyMount,
  locateAmong,
  privateTmp,
  rootMount,
  shownWorkspace,
  viewMounts,
} from './locate.ts';
import { coveredSockets, makeMissing, mountOptions, neededFromRun } from './mount-options.ts';
import { inPlace, type Mount, mountOver, tryLstat } from './mounts.ts';
import { HOLD_FD } from './namespace-holder.ts';
import { NamespaceHolders } from './namespace-holders.ts';
import { type Attempt, type HostRoute, proxyAddress, proxyVariables } from './proxy.ts';
import { recordExposure } from './tampering.ts';

export interface Confinement {
  sandboxed: boolean;
  /** The key of the terminal that the program runs in. */
  terminal?: string;
  /** Directories of agt's own that the program needs, although the rest of agt's state is hidden. */
  readable?: string[];
  writable?: string[];
  /** Further mounts, and variables that outrank the sandbox's own. */
  mounts?: Mount[];
  env?: Environment;
  /** What the deny rules cover. These mounts only ever take access away. */
  denied?: Mount[];
  /** Nothing of the person's can be written, the workspace included. */
  readOnly?: boolean;
}

/** Decides what a conversation's programs can see and write. */
export class Sandbox {
  readonly holders: NamespaceHolders;
  /** Decides each connection through a sandbox's proxy. The terminals set it, because they know whose it is. */
  admit: (attempt: Attempt) => Promise<HostRoute> = () => Promise.reject(new AgtError('agt is starting. Try again.'));
  readonly #routes = new Map<string, (attempt: Attempt) => Promise<HostRoute>>();
  #probe: Promise<Abilities> | undefined;

  constructor(private readonly core: Core) {
    this.holders = new NamespaceHolders(core, (attempt) =>
      (this.#routes.get(`${attempt.conversation} ${attempt.address}`) ?? this.admit)(attempt),
    );
  }

  /** Has `admit` decide for a program that is confined as `terminal`, and is in none. Returns a function that ends this. */
  route(conversation: string, terminal: string, admit: (attempt: Attempt) => Promise<HostRoute>): () => void {
    const key = `${conversation} ${proxyAddress(terminal)}`;
    this.#routes.set(key, admit);
    return () => this.#routes.delete(key);
  }

  /** Throws, with the install command, if `auto` mode cannot be enforced here. */
  check(): Promise<Abilities> {
    this.#probe ??= probeSandbox().catch((error) => {
      this.#probe = undefined;
      throw error;
    });
    return this.#probe;
  }

  /**
   * Wraps `launch` so that it runs sandboxed, with a copy mounted over its origin, both, or neither. Spawn the result
   * once and promptly, because the namespace holder's lease expires.
   */
  async confine(scope: Scope, launch: Launch, confinement: Confinement): Promise<Launch> {
    if (isRemote(scope.conversation)) {
      throw new AgtError(`It would run on this computer, and the conversation is on ${scope.conversation.machine}`);
    }
    if (!confinement.sandboxed) return inCopy(scope, launch);
    return this.#sandboxed(scope, launch, confinement).catch((error) => {
      throw error instanceof AgtError && !(error instanceof Fatal)
        ? new Fatal(error.diagnosis ?? error.message)
        : error;
    });
  }

  async #sandboxed(scope: Scope, launch: Launch, confinement: Confinement): Promise<Launch> {
    const [{ bindsDescriptors }, guards, bash] = await Promise.all([
      this.check(),
      guardFilesOf(this.core, scope),
      findBash(),
    ]);
    const { conversation, config } = scope;
    const { network, ports } = config.sandbox;
    const caches = cachesOf(this.core.paths, projectOf(conversation));
    const layout = this.#layout(scope, confinement);
    const root = rootMount(conversation);
    const proxied = typeof network !== 'boolean';
    const holder = await this.holders.obtain(scope, {
      ...{ conversation: conversation.id, root: root.from, added: addedDirectories(conversation), caches, proxied },
      ports: network === true ? [] : ports,
      sharesNetwork: network === true,
    });
    const git = gitMounts(layout, root, holder.spec.git, join(dirname(caches), 'lfs'));
    const isPersons = ({ at, access }: Mount) =>
      access === 'write' && at !== '/tmp' && !confinement.writable?.includes(at);
    const limit = (mount: Mount): Mount =>
      confinement.readOnly && isPersons(mount) ? { ...mount, access: 'read' } : mount;
    const limited = [...layout, ...git].map(limit);
    const visible = [...limited, ...homeMounts(limited, guardedHome(scope))];
    if (!confinement.readOnly) await recordExposure(this.core, scope);
    const mounts = [
      ...narrowed([...visible, ...guardMounts(visible, guards).mounts], confinement.denied ?? []),
      inPlace(caches, 'write'),
      ...neededFromRun(),
      ...(confinement.mounts ?? []),
    ];
    const mounting = mountOptions([...mounts, ...coveredSockets(mounts)], {
      empty: this.#emptyFile(),
      bash: bindsDescriptors ? bash.path : undefined,
    });
    const own = privateCaches(scope, layout, caches);
    const { env, options } = sandboxEnvironment({
      ...launch.env,
      ...own.env,
      ...confinement.env,
      ...(proxied && proxyVariables(confinement.terminal)),
    });
    const argv = [
      ...holder.keepAlivePrefix(),
      ...(network === true ? [] : holder.enterPrefix()),
      ...mounting.prefix,
      ...[program('bwrap'), ...restrictions, '--sync-fd', HOLD_FD, ...options, ...mounting.options],
      ...['--chdir', startingDirectory(scope, mounts, launch.cwd), '--', ...own.prefix, ...launch.argv],
    ];
    return { argv, env, cwd: '/' };
  }

  /** A line for the model if the sandbox is the likely cause of a failure. */
  explain(scope: Scope, command: string, whole: string, exitCode: number): string | undefined {
    if (isRemote(scope.conversation)) return undefined;
    const output = exitCode === 0 ? maskedFailure(command, whole) : whole;
    const cause =
      likelyCause(scope, output) ??
      (scope.conversation.origin === null && isFailedStash(command, whole)
        ? '.git is read-only, so nothing was stashed'
        : undefined) ??
      (missesMachineTmp(scope.conversation, output) ? "/tmp is its own, and not the machine's" : undefined);
    return (
      cause &&
      `[This terminal is in a sandbox, where ${cause}. If the task needs more, use bash with sandbox: false and a reason, which asks the person.]`
    );
  }

  /** Ends a conversation's namespace holders. With `forget`, deletes its `/tmp` too. */
  async release(conversation: string, options?: { forget: boolean }): Promise<void> {
    await this.holders.end(conversation);
    if (options?.forget) await removeDirectory(dirname(privateTmp(conversation)));
  }

  releaseAll(): Promise<void> {
    return this.holders.end();
  }

  /** The sandbox's mounts, including the directories of agt's that the program needs. Creates any that are missing. */
  #layout(scope: Scope, { readable = [], writable = [] }: Confinement): Mount[] {
    const { paths } = this.core;
    const { conversation } = scope;
    const mounts = [
      ...sandboxLayout(this.core, scope),
      ...readable.map((path) => inPlace(followLinks(path), 'read')),
      ...writable.map((path) => inPlace(followLinks(path), 'write')),
    ];
    const workspace = shownWorkspace(conversation);
    if (!tryLstat(conversation.workspace)) {
      throw new AgtError(`The workspace ${workspace} no longer exists. Restore it, or start a conversation elsewhere.`);
    }
    if (mountOver(mounts, workspace).access !== 'write') {
      throw new AgtError(
        `The sandbox hides ${workspace}, so it cannot be the workspace. Work elsewhere, or use --mode ask.`,
      );
    }
    // The config directory must exist to be hidden. Otherwise the sandbox might create it.
    for (const path of [outputDirectory(paths, conversation.id), paths.configDir]) mkdirSync(path, { recursive: true });
    makeMissing(mounts);
    return mounts;
  }

  #emptyFile(): string {
    const path = join(this.core.paths.sandboxes, 'empty');
    if (!tryLstat(path)) writeFileSync(path, '');
    return path;
  }
}

function narrowed(mounts: Mount[], denied: Mount[]): Mount[] {
  const added = denied.filter(({ at, access }) => ![access, 'hidden'].includes(mountOver(mounts, at).access));
  const limit = (mount: Mount): Mount =>
    mount.access === 'write' && denied.some(({ at }) => isWithin(at, mount.at)) ? { ...mount, access: 'read' } : mount;
  return [...mounts.map(limit), ...added];
}

function inCopy(scope: Scope, launch: Launch): Launch {
  const copy = copyMount(scope.conversation);
  if (!copy) return launch;
  const mounts = viewMounts(scope.conversation, false);
  const binds = mounts.filter(({ at }) => isWithin(copy.at, at)).flatMap(({ from, at }) => ['--dev-bind', from, at]);
  const cwd = startingDirectory(scope, mounts, launch.cwd);
  const argv = [program('bwrap'), '--dev-bind', '/', '/', ...binds, '--chdir', cwd, '--', ...launch.argv];
  return { argv, env: launch.env, cwd: '/' };
}

function startingDirectory({ conversation }: Scope, mounts: Mount[], cwd: string): string {
  const { shown, real } = locateAmong(mounts, conversation, cwd);
  return mountOver(mounts, shown).access !== 'hidden' && tryLstat(real)?.isDirectory()
    ? cwd
    : shownWorkspace(conversation);
}
