import { mkdirSync } from 'node:fs';
import { join, relative } from 'node:path';
import { AgtError, messageOf } from '../../../base/errors.ts';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import { listNames } from '../../../system/names.ts';
import type { Core } from '../../core/core.ts';
import { OverLimit, whyNoProject } from '../plumbing/limits.ts';
import { openRepository, resolveRef } from '../plumbing/repository-git.ts';
import type { ArchiveHandle, Archives } from '../snapshots/archives.ts';
import { type Project, projectOf } from '../snapshots/project.ts';
import type { Recorder } from '../timeline/recorder.ts';
import { warnOnce } from '../timeline/warnings.ts';
import type { Copies, Progress } from './copies.ts';
import { unfinishedChangeSets, withoutChanges } from './unfinished-runs.ts';
import { ignoring, untrackedSecrets } from './without-secrets.ts';

export interface Branch {
  /** Whose files are copied. */
  from: Pick<Conversation, 'id' | 'workspace' | 'origin'>;
  /** The agent that asked for the copies from its terminal, if one did. They get its unfinished work, as a fork would. */
  askedBy?: string;
  /** The conversations that get a copy each. */
  ids: string[];
  /** Leaves out ignored files and untracked secrets, as for a container, so that nothing can later send them there. */
  lean: boolean;
  /** The files as they were when this entry began a run. Without it, as they are now. */
  message?: number;
  /** The last entry that they share with `from`. */
  entry: number | null;
  progress: Progress;
  /** Makes or moves a conversation's row. One transaction does that for all, before anything is copied. */
  settle(id: string, where: Pick<Conversation, 'workspace' | 'origin'>): void;
  /** Starts their runs, which can ask their models while the files are being copied. */
  start?(): Promise<void>;
  /** Stops those runs, before any of them can act without its files. The caller then deletes the conversations. */
  abandon?(): void;
}

/** A copy that is being made. */
export interface Unfinished {
  /** The directory that the conversation's workspace is being copied from. */
  source: string;
  /** Never rejects. */
  done: Promise<void>;
}

/** Gives conversations copies of another's files, and records what a pick will need to know about them. */
export class Branching {
  readonly unfinished = new Map<string, Unfinished>();

  constructor(
    private readonly core: Core,
    private readonly archives: Archives,
    private readonly recorder: Recorder,
    private readonly copies: Copies,
  ) {}

  async branch(branch: Branch): Promise<void> {
    const { from, ids, message, settle } = branch;
    await this.unfinished.get(from.id)?.done;
    const project = await projectOf(from, this.archives);
    const why = whyNoProject(project.root);
    if (why) throw cannotCopy(project, new OverLimit(why));
    const moment = message === undefined ? undefined : await this.#startOf(message, from.id, project);

    const inside = relative(project.root, from.workspace);
    const roots = await this.copies.reserve(ids);
    const work = async () => {
      this.core.store.transaction(() => {
        for (const [at, root] of roots.entries()) {
          settle(ids[at] ?? '', { workspace: join(root, inside), origin: join(project.home, inside) });
        }
      });
      await branch.start?.();
      await this.archives.use(project.home, (handle) => this.#copy(handle, branch, project, moment, roots));
    };
    // It begins only once the runs that it starts can be told to wait for it.
    const copying = Promise.resolve().then(work);
    const done = copying.catch(() => branch.abandon?.());
    for (const id of ids) this.unfinished.set(id, { source: from.workspace, done });
    try {
      await copying;
    } catch (error) {
      for (const root of roots) await this.copies.remove(project.home, root).catch(this.core.log);
      throw error;
    } finally {
      for (const id of ids) this.unfinished.delete(id);
    }
  }

  async #startOf(message: number, conversation: string, { home }: Project): Promise<ChangeSet> {
    const find = () => this.core.store.changeSets.firstFrom(message);
    if (!find()) await this.recorder.begun(conversation);
    const first = find();
    if (first?.before && first.home === home) return first;
    throw new AgtError(
      'There is no snapshot of the files as they were at that message. With -p PROMPT, forks go on from the present.',
    );
  }

  async #copy(handle: ArchiveHandle, branch: Branch, project: Project, moment: ChangeSet | undefined, roots: string[]) {
    const { store, conversations } = this.core;
    const { from, ids, entry, progress } = branch;
    const { home } = project;
    const ownerOf = (id: string) => conversations.delegationChain(id).at(-1)?.id ?? id;
    const family = store.workspaces.familyOf(ownerOf(from.id));
    const whole = moment
      ? await handle.archive.load(moment.before)
      : await this.recorder.checkpoint(project).catch((error) => Promise.reject(cannotCopy(project, error)));
    const outer = store.workspaces.copiesOf(family).find(({ root }) => root === (moment ?? project).root);
    const parents = [from.id, branch.askedBy ?? from.id].map(ownerOf);
    const unfinished = outer
      ? []
      : unfinishedChangeSets(store, home, parents).filter(({ id }) => id < (moment?.id ?? Infinity));
    const { snapshot, names: leftOut } = await withoutChanges(handle.archive, home, whole, unfinished);
    const applied = outer?.inherits ?? appliedAt(store.changeSets.ofFamily(family), home, moment);
    const inherits = applied.filter((id) => !unfinished.some((each) => each.id === id));
    const inside = relative(project.root, from.workspace);
    const { archive } = handle;
    const outerBase = outer && (await archive.load(outer.base));
    const secrets = branch.lean ? await untrackedSecrets(archive, home, outerBase ?? snapshot) : [];

    await this.copies.make(
      handle,
      {
        ...project,
        snapshot: await ignoring(archive, snapshot, secrets),
        leftOut,
        lean: branch.lean,
        state: moment?.details,
      },
      roots,
      progress,
      async (made) => {
        const head = outer ? outer.head : await commitAt({ home, root: roots[0] ?? '' });
        const bases = await Promise.all(made.map(({ start }) => ignoring(archive, outerBase ?? start, secrets)));
        store.transaction(() => {
          for (const [at, { root, start, unreadable }] of made.entries()) {
            const conversation = ids[at] ?? '';
            mkdirSync(join(root, inside), { recursive: true });
            const snapshots = { base: bases[at]?.id ?? start.id, start: start.id };
            store.workspaces.addCopy({ conversation, family, home, root, ...snapshots, entry, inherits, head });
            if (leftOut.length > 0)
              warnOnce(
                this.core,
                conversation,
                `Another run is still at work on ${listNames(leftOut)}, so the copy starts without its changes there.`,
              );
            const [example] = unreadable;
            if (example)
              warnOnce(this.core, conversation, `The copy lacks files that cannot be read, such as ${example}.`);
          }
        });
      },
    );
  }
}

/** Throws if git fails: a branch made without the starting commit would be one of unrelated history. */
async function commitAt(copy: Project): Promise<string | null> {
  const repository = await openRepository(copy);
  return (repository && (await resolveRef(repository.git, 'HEAD'))) ?? null;
}

function cannotCopy({ root }: Project, error: unknown): AgtError {
  const advice =
    error instanceof OverLimit
      ? "Start in a project's own directory, or ignore more in .gitignore"
      : '`agt doctor` checks the set-up';
  return new AgtError(`Cannot copy ${root}: ${messageOf(error)}, so a pick could not tell what changed. ${advice}.`);
}

/** The change sets whose changes were in `home` as `moment` began, or are there now. */
function appliedAt(changeSets: ChangeSet[], home: string, moment: ChangeSet | undefined): number[] {
  const { id: limit, started } = moment ?? { id: Infinity, started: Infinity };
  const atHome = changeSets.filter(({ root }) => root === home);
  const applied = new Set(
    atHome
      .filter((changeSet) => changeSet.state === 'applied' || (changeSet.undone ?? 0) > started)
      .map(({ id }) => id),
  );
  for (const { id, state, details } of atHome.toReversed()) {
    if (id < limit || state === 'undone' || state === 'dropped') continue;
    for (const each of details.pick?.withdrew ?? []) applied.add(each);
    for (const each of details.pick?.reinstated ?? []) applied.delete(each);
  }
  return [...applied].filter((id) => id < limit);
}
