import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { AgtError } from '../../base/errors.ts';
import { Mutex } from '../../base/mutex.ts';
import type { Forward, SandboxPorts } from '../../protocol/shapes/terminal.ts';
import { isWithin } from '../../system/paths.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { CacheStore } from './cache-store.ts';
import { copyAround } from './locate.ts';
import { tryLstat } from './mounts.ts';
import { type HolderSpec, NamespaceHolder } from './namespace-holder.ts';
import { forwardsOf, Ports } from './ports.ts';
import { type Attempt, type HostRoute, PROXY_PORT, SandboxProxy } from './proxy.ts';
import { findGitPaths, reserveGit, unreserveGit } from './repositories.ts';

const rootsOf = ({ root, added }: Pick<HolderSpec, 'root' | 'added'>): string[] => [root, ...added];

/** Every conversation's namespace holder, with the proxy, ports and placeholder `.git` that last as long as it. */
export class NamespaceHolders {
  readonly #directory: string;
  /** Oldest first. */
  readonly #all = new Set<NamespaceHolder>();
  readonly #ports: Ports;
  readonly #proxies = new Map<NamespaceHolder, SandboxProxy>();
  readonly #caches: CacheStore;
  readonly #mutex = new Mutex();

  constructor(
    private readonly core: Core,
    private readonly admit: (attempt: Attempt) => Promise<HostRoute>,
  ) {
    // The directory's name is stored state: a new daemon adopts the holders that an older one left there.
    this.#directory = join(core.paths.sandboxes, 'keepers');
    this.#ports = new Ports(core);
    this.#caches = new CacheStore(core, (caches) => [...this.#all].some(({ spec }) => spec.caches === caches));
    for (const name of tryLstat(this.#directory) ? readdirSync(this.#directory) : []) {
      const holder = NamespaceHolder.adopt(join(this.#directory, name));
      if (!holder) continue;
      this.#track(holder);
      this.#mutex.run(async () => holder.alive && this.#connect(holder)).catch(core.log);
    }
  }

  /** The conversation's holder, started if need be, and leased long enough for a terminal to join it. */
  obtain(scope: Scope, wanted: Omit<HolderSpec, 'git' | 'forwards'> & { caches: string }): Promise<NamespaceHolder> {
    return this.#mutex.run(async () => {
      const known = this.#in(wanted.root).find((each) => each.spec.conversation === wanted.conversation && each.alive);
      known?.lease();
      // A directory that was taken away stays writable in the shells that still have it.
      const added = [...new Set([...(known?.spec.added ?? []), ...wanted.added])];
      const roots = rootsOf({ root: wanted.root, added });
      const git = (await Promise.all(roots.map((root) => this.#gitPaths(root)))).flat();
      const holder = known ?? (await this.#start({ ...wanted, git, forwards: [] }));
      known?.update({ ...wanted, added, git, proxied: wanted.proxied || known.spec.proxied });
      for (const root of roots) reserveGit(root);
      this.#caches.use(wanted.caches);
      await this.#connect(holder);
      const proxy = this.#proxies.get(holder);
      if (proxy) proxy.scope = scope;
      return holder;
    });
  }

  /** The conversations whose sandboxes can write in these directories. */
  conversationsIn(directories: string[]): string[] {
    const holders = directories.flatMap((directory) => this.#in(directory)).filter(({ alive }) => alive);
    return [...new Set(holders.map(({ spec }) => spec.conversation))];
  }

  ports(conversation: string): SandboxPorts {
    const holders = this.#of(conversation);
    const listening = holders.flatMap((holder) => holder.listeningPorts()).filter((port) => port !== PROXY_PORT);
    return { forwards: holders.flatMap(forwardsOf), listening };
  }

  forward(conversation: string, forward: Forward): Promise<void> {
    return this.#mutex.run(async () => {
      const holder = this.#of(conversation).at(-1);
      if (holder?.spec.sharesNetwork) {
        throw new AgtError(
          `With network = true, the sandbox's ports are this machine's. Connect to ${forward.port} itself.`,
        );
      }
      if (holder) return this.#ports.add(holder, forward);
      throw new AgtError(`${conversation} has no sandbox running. Forward the port once its server has started.`);
    });
  }

  stopForwarding(conversation: string, port: number): void {
    const holder = this.#of(conversation).find(({ spec }) => spec.forwards.some((each) => each.port === port));
    if (holder) this.#ports.remove(holder, port);
    else if (this.#of(conversation).some(({ spec }) => spec.ports.includes(port))) {
      throw new AgtError(`Port ${port} is forwarded by sandbox.ports. Take it out of ${this.core.paths.config}.`);
    } else throw new AgtError(`Port ${port} is not forwarded. \`agt forward ${conversation}\` lists those that are.`);
  }

  /** Ends a conversation's holders, or every holder if none is named. */
  async end(conversation?: string): Promise<void> {
    await this.#mutex.idle();
    const chosen = [...this.#all].filter(({ spec }) => spec.conversation === (conversation ?? spec.conversation));
    await Promise.all(chosen.map((holder) => holder.end().then(() => this.#forget(holder))));
  }

  /**
   * Reuses the git paths of a running sandbox. During a new search it could swap one for a symlink, and have the link's
   * target mounted.
   */
  async #gitPaths(root: string): Promise<string[]> {
    if (copyAround(root)) return [];
    return this.#in(root)[0]?.spec.git.filter((path) => isWithin(root, path)) ?? findGitPaths(root);
  }

  async #start(spec: HolderSpec): Promise<NamespaceHolder> {
    mkdirSync(this.#directory, { recursive: true });
    const holder = await NamespaceHolder.start(this.#directory, spec).catch((error) => {
      this.#unreserve(spec);
      throw error;
    });
    this.#track(holder);
    return holder;
  }

  async #connect(holder: NamespaceHolder): Promise<void> {
    await this.#ports.open(holder);
    if (!holder.spec.proxied || this.#proxies.has(holder)) return;
    this.#proxies.set(holder, await SandboxProxy.open(holder, this.admit));
  }

  #track(holder: NamespaceHolder): void {
    this.#all.add(holder);
    holder.ended.then(() => this.#forget(holder)).catch(this.core.log);
  }

  #forget(holder: NamespaceHolder): Promise<void> {
    return this.#mutex.run(async () => {
      if (!this.#all.delete(holder)) return;
      this.#ports.close(holder);
      await this.#proxies.get(holder)?.close();
      this.#proxies.delete(holder);
      this.#unreserve(holder.spec);
      this.#caches.trimSoon();
    });
  }

  #unreserve(spec: HolderSpec): void {
    for (const root of rootsOf(spec)) if (this.#in(root).length === 0) unreserveGit(root);
  }

  #in(root: string): NamespaceHolder[] {
    return [...this.#all].filter(({ spec }) => rootsOf(spec).includes(root));
  }

  #of(conversation: string): NamespaceHolder[] {
    return [...this.#all].filter((holder) => holder.spec.conversation === conversation && holder.alive);
  }
}
