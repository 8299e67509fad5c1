import { mkdir } from 'node:fs/promises';
import { basename, join, relative } from 'node:path';
import { AgtError, messageOf } from '../../../base/errors.ts';
import type { ChangeSet } from '../../../storage/change-sets.ts';
import type { Conversation } from '../../../storage/conversations.ts';
import type { Copy } from '../../../storage/workspaces.ts';
import { listNames, type Name } from '../../../system/names.ts';
import type { Core } from '../../core/core.ts';
import { OverLimit, whyNoProject } from '../plumbing/limits.ts';
import { openRepository, resolveRef } from '../plumbing/repository-git.ts';
import type { ArchiveHandle, Archives } from '../snapshots/archives.ts';
import { findProject } from '../snapshots/find-project.ts';
import type { Project } from '../snapshots/project.ts';
import type { Recorder } from '../timeline/recorder.ts';
import { warnOnce } from '../timeline/warnings.ts';
import type { Copies, Progress } from './copies.ts';
import { startingPointOf } from './starting-point.ts';

export interface CopyRequest {
  /** Whose files are copied. */
  from: Pick<Conversation, 'id' | 'workspace' | 'origin'>;
  /** The agent that asked for the copies from its terminal, if one did. They get its unfinished work, as a fork would. */
  askedBy?: string;
  /** The conversations that get a copy each. */
  ids: string[];
  /** Leaves out ignored files and untracked secrets, so that nothing can later send them to the container. */
  forContainer: boolean;
  /** The files as they were when this entry began a run. Without it, as they are now. */
  message?: number;
  /** The last entry that the conversations share with `from`. */
  entry: number | null;
  progress: Progress;
  /** Makes or moves a conversation's row. One transaction does that for all, before anything is copied. */
  place(id: string, where: Pick<Conversation, 'workspace' | 'origin'>): void;
  /** Starts their runs, which can ask their models while the files are being copied. */
  start?(): Promise<void>;
  /** Stops those runs, before any of them can act without its files. The caller then deletes the conversations. */
  abandon?(): void;
}

/** A copy that is being made. */
export interface PendingCopy {
  /** The directory that is being copied. */
  source: string;
  /** Never rejects. */
  done: Promise<void>;
}

/** Gives conversations copies of another's files, and records what a pick will need to know about them. */
export class NewCopies {
  readonly pending = new Map<string, PendingCopy>();

  constructor(
    private readonly core: Core,
    private readonly archives: Archives,
    private readonly recorder: Recorder,
    private readonly copies: Copies,
  ) {}

  async make(request: CopyRequest): Promise<void> {
    const { from, ids, message, place } = request;
    await this.pending.get(from.id)?.done;
    const project = await findProject(from, this.archives);
    const why = whyNoProject(project.root);
    if (why) throw cannotCopy(project, new OverLimit(why));
    const moment = message === undefined ? undefined : await this.#startOf(message, from.id, project);

    const inside = relative(project.root, from.workspace);
    const roots = await this.copies.reserve(ids);
    const work = async () => {
      this.core.store.transaction(() => {
        for (const root of roots) {
          place(basename(root), { workspace: join(root, inside), origin: join(project.home, inside) });
        }
      });
      await request.start?.();
      await this.archives.use(project.home, (handle) => this.#fill(handle, request, project, moment, roots));
    };
    // Deferred, so that `pending` is set before the runs start and ask for it.
    const copying = Promise.resolve().then(work);
    const done = copying.catch(() => request.abandon?.());
    for (const id of ids) this.pending.set(id, { source: from.workspace, done });
    try {
      await copying;
    } catch (error) {
      for (const root of roots) await this.copies.remove(project.home, root).catch(this.core.log);
      throw error;
    } finally {
      for (const id of ids) this.pending.delete(id);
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

  async #fill(
    handle: ArchiveHandle,
    request: CopyRequest,
    project: Project,
    moment: ChangeSet | undefined,
    roots: string[],
  ) {
    const { store } = this.core;
    const { from, askedBy, forContainer, entry, progress } = request;
    const { home } = project;
    const files = moment
      ? await handle.archive.load(moment.before)
      : await this.recorder.checkpoint(project).catch((error) => Promise.reject(cannotCopy(project, error)));
    const original = { ...project, conversation: from.id, askedBy, moment, snapshot: files, forContainer };
    const { family, inherits, parent, snapshot, leftOut, baseOf } = await startingPointOf(
      this.core,
      handle.archive,
      original,
    );
    const source = { ...project, snapshot, leftOut, forContainer, state: moment?.details };

    await this.copies.make(handle, source, roots, progress, async (made) => {
      const rows: Omit<Copy, 'branched' | 'checking'>[] = [];
      for (const { root, start } of made) {
        await mkdir(join(root, relative(project.root, from.workspace)), { recursive: true });
        const head = parent ? parent.head : await commitAt({ home, root });
        const base = await baseOf(start);
        rows.push({
          conversation: basename(root),
          family,
          home,
          root,
          base: base.id,
          start: start.id,
          entry,
          inherits,
          head,
        });
      }
      store.transaction(() => {
        for (const row of rows) {
          store.workspaces.addCopy(row);
          for (const text of warningsOf(leftOut, made[0]?.unreadable[0])) warnOnce(this.core, row.conversation, text);
        }
      });
    });
  }
}

function warningsOf(leftOut: Name[], unreadable: string | undefined): string[] {
  const warnings = [
    leftOut.length > 0 &&
      `Another run is still at work on ${listNames(leftOut)}, so the copy starts without its changes there.`,
    unreadable && `The copy lacks files that cannot be read, such as ${unreadable}.`,
  ];
  return warnings.flatMap((text) => text || []);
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
