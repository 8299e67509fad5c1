import { randomUUID } from 'node:crypto';
import { formatBytes } from '../../../base/bytes.ts';
import { AgtError } from '../../../base/errors.ts';
import { yieldIfDue } from '../../../base/yield.ts';
import type { GitStamps, Greeting, Piece, TreeEntry } from '../../../protocol/machine.ts';
import { inspect, listNames, type Name, parentsOf, textOf } from '../../../system/names.ts';
import { isGitDirectory, MAX_FILE_BYTES, MAX_FILES, MAX_NEW_BYTES } from '../../../system/tree/limits.ts';
import { Tree, UNREADABLE } from '../../../system/tree/tree.ts';
import type { Core } from '../../core/core.ts';
import { isSecretFile } from '../../core/secret-files.ts';
import type { Extent } from '../../core/synced.ts';
import { trackedFiles } from '../../workspaces/plumbing/tracked-files.ts';
import { STAGING_PREFIX } from '../../workspaces/snapshots/git-index.ts';
import { warnOnce } from '../../workspaces/timeline/warnings.ts';
import type { Workspaces } from '../../workspaces/workspaces.ts';
import type { Peer } from './link.ts';
import type { CopyPlace } from './place.ts';

/** How many entries of the base are read or sent at once. With the longest names, they still fit in a message. */
const PAGE = 1000;

const isSecret = (name: Name) => isSecretFile(`/${textOf(name)}`);

/**
 * Keeps the copy on this computer like the one in the container, so that checkpoints, diff and pick need only this one.
 * Each side is compared with the stored base, so either can stop at any moment. Call one method at a time.
 */
export class Mirror {
  #tree: Tree;
  /** The greeting of the host that has the same base. */
  #sharedWith: Greeting | undefined;
  /** What the person's repository tracks, with its directories. */
  #tracked: Set<Name> | undefined;

  constructor(
    private readonly core: Core,
    private readonly place: CopyPlace,
    private readonly workspaces: Workspaces,
  ) {
    this.#tree = new Tree(place.mirror);
  }

  /** Where a file is put together. It is beside the copy, since a rename must not cross file systems. */
  get scratch(): string {
    return `${this.place.mirror}.incoming`;
  }

  /** Sends everything to a new container, and returns the names that stay here. A pull from the old one may be under way. */
  async fill(peer: Peer): Promise<Name[]> {
    await this.#loadBase();
    const earlier = this.#tree.base.keys();
    this.core.store.containers.clearBase(this.place.copy);
    this.#tree = new Tree(this.place.mirror);
    this.#tree.follow([...earlier, ...(await trackedFiles(this.place.home, this.place.mirror))]);
    this.#tracked = undefined;
    this.#sharedWith = undefined;
    return (await this.#send(peer)).withheld;
  }

  /** Takes in the container's changes. `skipped` names those that stay there. */
  async pull(peer: Peer, extent: Extent): Promise<{ skipped: Name[] } & GitStamps> {
    const tree = await this.#shareBase(peer);
    const refused: Name[] = [];
    const next = (first: boolean) =>
      peer.client.call('tree.pull', {
        id: randomUUID(),
        first,
        quick: extent === 'quick',
        leftovers: extent === 'last',
      });
    let answer = await next(true);
    const { skipped } = answer;
    // The host takes each piece that it sends for agreed, so the two bases are alike only if every piece is written.
    this.#sharedWith = undefined;
    for (let bytes = 0; answer.pieces.length > 0; answer = await next(false)) {
      bytes += answer.pieces.reduce((sum, { data = '' }) => sum + (data.length * 3) / 4, 0);
      if (bytes > MAX_NEW_BYTES || tree.base.size > 2 * MAX_FILES) {
        throw new AgtError(`it has over ${formatBytes(MAX_NEW_BYTES)} or too many files that are not ignored`);
      }
      refused.push(...(await this.#receive(tree, answer.pieces)));
    }
    if (refused.length === 0) this.#sharedWith = peer.greeting;
    const why = `over ${formatBytes(MAX_FILE_BYTES)}, unreadable, or a nested repository's history`;
    this.#warn(`These stay in the container, since they are ${why}`, skipped);
    this.#warn('These stay in the container, since something else is in their way here', refused);
    return { refs: answer.refs, index: answer.index, skipped: [...skipped, ...refused] };
  }

  /** Sends what has changed here. Returns the names that the container has changed too, and has left as they are. */
  async push(peer: Peer): Promise<Name[]> {
    return (await this.#send(peer)).refused;
  }

  async #send(peer: Peer): Promise<{ withheld: Name[]; refused: Name[] }> {
    const tree = await this.#shareBase(peer);
    if (!this.#tracked) {
      const tracked = await trackedFiles(this.place.home);
      this.#tracked = new Set(tracked.flatMap((name) => [name, ...parentsOf(name)]));
      tree.follow(tracked);
    }
    const { changed, skipped } = await tree.changes();
    const secrets = new Set(changed.filter((entry) => this.#isPersonsSecret(entry)).map(({ name }) => name));
    const outgoing = changed.filter(({ name }) => !secrets.has(name) && !name.startsWith(STAGING_PREFIX));
    // An ignored file that an undo removes must go again if a redo brings it back.
    tree.follow(outgoing.filter(({ state }) => state === null).map(({ name }) => name));
    const refused: Name[] = [];
    for await (const pieces of tree.batches(outgoing)) {
      const left = new Set(await peer.client.call('tree.push', { id: randomUUID(), pieces }));
      const written = pieces.filter(({ name }) => !left.has(name));
      tree.agree(written);
      this.#store(tree, written);
      refused.push(...left);
    }
    const large = skipped.filter((name) => !name.split('/').some(isGitDirectory));
    this.#warn(`The container is not sent these, which are over ${formatBytes(MAX_FILE_BYTES)} or unreadable`, large);
    this.#warn('The container is not sent these, which are named like secrets', [...secrets]);
    return { withheld: [...large, ...secrets], refused };
  }

  /** A file that is named like a secret goes only if the person tracks it, or if its content came from the container. */
  #isPersonsSecret({ name, state }: TreeEntry): boolean {
    if (state === null || this.#tracked?.has(name) || !isSecret(name)) return false;
    return !this.core.store.containers.hasOwnSecret(this.place.copy, state);
  }

  /** Where both sides have changed a file the container's wins, and the mirror's is kept. Returns what it cannot write. */
  async #receive(tree: Tree, sent: Piece[]): Promise<Set<Name>> {
    const pieces = sent.filter(({ name, state }) => state !== (tree.base.get(name) ?? null));
    const conflicts = (await tree.conflicts(pieces)).filter(({ state }) => state !== UNREADABLE);
    const write = async () => {
      tree.agree(conflicts);
      // Durable, because after a power cut an empty file here would be sent there.
      const refused = await tree.receive(pieces, { scratch: this.scratch, durable: true });
      const written = pieces.filter(({ name }) => !refused.has(name));
      this.#noteOwnSecrets(written);
      this.#store(tree, written);
      return refused;
    };
    const { copy, home, mirror: root } = this.place;
    const displaced = conflicts.filter(({ state }) => /^(file|link)/.test(state ?? '')).map(({ name }) => name);
    if (displaced.length === 0) return write();
    const what = `fetch from the container of ${copy}`;
    const { result, recall } = await this.workspaces.overwriteInCopy({ home, root }, { names: displaced, what, write });
    this.#warn(`The container changed files that had changed here too. \`agt recall ${recall}\` puts back`, displaced);
    return result;
  }

  /** Makes sure that the host compares its files with the stored base. */
  async #shareBase({ client, greeting }: Peer): Promise<Tree> {
    const { mirror } = this.place;
    if (!(await inspect(mirror))) throw new AgtError(`its copy on this computer, ${mirror}, is gone`);
    const tree = this.#tree;
    if (this.#sharedWith === greeting) return tree;
    await this.#loadBase();
    if (greeting.takesBase) {
      const entries = [...tree.base].map(([name, state]) => ({ name, state }));
      for (let at = 0; at === 0 || at < entries.length; at += PAGE) {
        await client.call('tree.setBase', { first: at === 0, entries: entries.slice(at, at + PAGE) });
      }
    } else if (tree.base.size === 0) {
      const entries = (await client.call('tree.base', {})).base.map(([name, state]) => ({ name, state }));
      tree.agree(entries);
      this.#store(tree, entries);
    }
    this.#sharedWith = greeting;
    return tree;
  }

  async #loadBase(): Promise<void> {
    const tree = this.#tree;
    if (tree.base.size > 0) return;
    for (let after: Name | undefined = ''; after !== undefined; await yieldIfDue()) {
      const page = this.core.store.containers.base(this.place.copy, after, PAGE);
      tree.agree(page);
      after = page.at(-1)?.name;
    }
  }

  /** Stores what was agreed, unless that was with a container that has since been made again. */
  #store(tree: Tree, pieces: Piece[]): void {
    const entries = pieces.filter(({ more }) => !more);
    if (tree === this.#tree) this.core.store.containers.updateBase(this.place.copy, entries);
  }

  #noteOwnSecrets(pulled: Piece[]): void {
    for (const { name, state, more } of pulled) {
      if (state !== null && !more && isSecret(name)) this.core.store.containers.addOwnSecret(this.place.copy, state);
    }
  }

  #warn(text: string, names: Name[]): void {
    if (names.length > 0) warnOnce(this.core, this.place.copy, `${text}: ${listNames(names)}`);
  }
}
