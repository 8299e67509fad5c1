import { AgtError, messageOf, UsageError } from '../../protocol/errors.ts';
import type { Params } from '../../protocol/methods/index.ts';
import type { Revised, Standing } from '../../protocol/methods/workspaces.ts';
import type { Caller, ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { Usage } from '../../protocol/shapes/entry.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Check } from '../../storage/workspaces.ts';
import { Conflict } from '../workspaces/apply.ts';
import type { Progress } from '../workspaces/copies.ts';
import { type Checking, runCheck } from './check.ts';
import { requirePerson } from './guard.ts';
import type { Overview } from './overview.ts';
import type { Parts } from './parts.ts';
import type { Runs } from './runs.ts';
import { scopeOf } from './setup.ts';

interface Judging extends Omit<Checking, 'command'> {
  command?: string;
  caller?: Caller;
  progress: Progress;
}

/** Compares a conversation with its forks, and settles which of them the person's directory gets. */
export class Contests {
  constructor(
    private readonly parts: Parts,
    private readonly runs: Runs,
    private readonly overview: Overview,
  ) {}

  async compare(
    { check, check_timeout, caller, ...target }: Params<'workspace.compare'>,
    abandoned: AbortSignal,
    progress: Progress,
  ) {
    if (check !== undefined && !caller)
      throw new UsageError('A check runs with the environment of `caller`. Pass one.');
    if (check !== undefined && caller) await requirePerson(this.parts, caller, 'Running a check');
    const standings: Standing[] = [];
    // One at a time, so that checks compete for neither ports nor cores.
    for (const { id } of this.#contestants(this.#owner(target))) {
      const result = await this.#check(id, { command: check, seconds: check_timeout, caller, abandoned, progress });
      standings.push(await this.#standing(this.parts.conversations.get(id), result));
    }
    return standings;
  }

  async diff({ stat, encoding, ...target }: Params<'workspace.diff'>) {
    const named = this.#owner(target);
    const conversation = named.kind === 'race' ? this.#winnerOf(named, 'diff') : named;
    return this.parts.workspaces.patch(conversation, async (patch, whole) => {
      const [bytes, files] = await Promise.all([stat ? patch.summary() : patch.bytes(), patch.files()]);
      return { conversation: conversation.id, patch: bytes.toString(encoding), files, skipped: patch.skipped, whole };
    });
  }

  async pick({ caller, force = false, ...target }: Params<'workspace.pick'>): Promise<Revised> {
    const { conversations, workspaces } = this.parts;
    if (caller) await requirePerson(this.parts, caller, 'Picking a winner');
    const winner = this.#owner(target);
    const { id } = winner;
    const contestants = this.#contestants(winner);
    if (winner.kind === 'race') throw chooseOne(winner, contestants, 'pick');
    if (!winner.origin && contestants.length === 1 && !this.parts.store.workspaces.copyOf(id)) {
      throw new UsageError(
        `${winner.name ?? id} has no forks and works in ${winner.workspace} itself, so there is nothing to pick. \`agt fork\` starts rivals.`,
      );
    }
    if (winner.origin && this.runs.live(id)) {
      throw new AgtError(
        `${winner.name ?? id} is still running. Wait with \`agt wait ${id}\`, or end it with \`agt stop ${id}\`.`,
      );
    }
    await Promise.all(
      contestants.filter((rival) => rival.id !== id).map((rival) => this.runs.stop(rival.id, `${id} was picked`)),
    );
    const picking = workspaces.pick(conversations.get(id), this.#vacate, force);
    return withAdvice(
      picking,
      `Set your own edits to them aside and pick again, or merge by hand: \`agt diff ${id} | git apply --reject\`.`,
    );
  }

  undo({ force = false, ...target }: Params<'workspace.undo'>): Promise<Revised> {
    const undoing = this.parts.workspaces.undo(this.#owner(target), this.#vacate, force);
    return withAdvice(undoing, 'They have been edited since. Set those edits aside and undo again.');
  }

  redo(target: Params<'workspace.redo'>): Promise<Revised> {
    const redoing = this.parts.workspaces.redo(this.#owner(target), this.#vacate);
    return withAdvice(redoing, 'They have been edited since. Set those edits aside and redo again.');
  }

  readonly #vacate = async (id: string) => {
    await this.parts.terminals.retire(id);
    await this.parts.sandbox.release(id);
  };

  /** A delegate's changes are those of the conversation that it works for. */
  #owner(target: { conversation?: string; cwd?: string }): Conversation {
    const { conversations } = this.parts;
    const named = conversations.resolve(target);
    return conversations.chainOfCommand(named.id).at(-1) ?? named;
  }

  /** The original, unless it is a race or gone, then every fork that descends from it. */
  #contestants({ id }: Conversation): Conversation[] {
    const { workspaces, conversations } = this.parts.store;
    const family = workspaces.familyOf(id);
    const ids = new Set([family, ...workspaces.copiesOf(family).map(({ conversation }) => conversation)]);
    return [...ids].flatMap((each) => conversations.get(each) ?? []).filter(({ kind }) => kind !== 'race');
  }

  #winnerOf(race: Conversation, command: string): Conversation {
    const contestants = this.#contestants(race);
    const winner = contestants.find(({ origin }) => origin === null);
    if (!winner) throw chooseOne(race, contestants, command);
    return winner;
  }

  /** Whether the files where it works are its own work, and will stay as they are. */
  #canBeChecked({ id, origin }: Conversation): boolean {
    const { workspaces } = this.parts.store;
    const picks = workspaces
      .spansOf(workspaces.familyOf(id))
      .filter(({ state, details }) => state === 'applied' && details.pick);
    return !this.runs.live(id) && (origin !== null || (picks.at(-1)?.conversation ?? id) === id);
  }

  /** Runs the given check. Without one, gives the last result while it holds, and runs a race's check once it can. */
  async #check(id: string, { command: given, caller, progress, ...checking }: Judging): Promise<Check | undefined> {
    const { store, workspaces, conversations, sandbox } = this.parts;
    const conversation = conversations.get(id);
    const last = store.workspaces.checkOf(id);
    const command = given ?? last?.command;
    if (command === undefined) return undefined;
    if (!this.#canBeChecked(conversation)) return !this.runs.live(id) && last?.command === command ? last : undefined;
    const tree = await workspaces.treeOf(conversation).catch(() => null);
    if (given === undefined && last?.code !== null && last?.tree === tree) return last;
    // Nothing runs in the person's own directory unless it was just asked for.
    const mayRun =
      caller &&
      (given !== undefined || (conversation.origin !== null && !(await this.parts.terminals.driverOf(caller))));
    if (!mayRun) return undefined;

    progress(`Checking ${id} (${conversation.model}): ${command}`);
    const scope = scopeOf(this.parts, id, caller);
    const result = await workspaces
      .withoutTrace(conversation, () => runCheck(sandbox, scope, { ...checking, command }))
      .catch((error) => {
        checking.abandoned.throwIfAborted();
        return { code: 126, output: `The check could not run: ${messageOf(error)}` };
      });
    const check = { conversation: id, command, tree, ...result };
    store.workspaces.saveCheck(check);
    return check;
  }

  async #standing(conversation: Conversation, check: Check | undefined): Promise<Standing> {
    const { store, workspaces } = this.parts;
    const { id, origin } = conversation;
    const info = this.overview.describe(conversation);
    // The original is measured from its latest fork on, so that all stand on the same footing.
    const ownCopy = store.workspaces.copyOf(id);
    const fork = ownCopy ? undefined : store.workspaces.copiesOf(id).at(-1);
    const files = await workspaces
      .patch(conversation, (patch) => patch.files(), fork?.inherits)
      .catch((error) => {
        if (error instanceof AgtError) return [];
        throw error;
      });
    const entry = fork?.entry ?? 0;
    const forkedAt = store.entries.get(entry)?.at ?? 0;
    const milliseconds = store.runs
      .of(id)
      .map(({ message, started, ended }) => (ended ?? Date.now()) - ((message ?? 0) > entry ? started : forkedAt))
      .reduce((sum, each) => sum + Math.max(0, each), 0);
    return {
      id,
      name: info.name,
      model: info.model,
      status: info.status,
      reason: info.reason,
      role: ownCopy ? (origin === null ? 'picked' : 'copy') : 'original',
      seconds: milliseconds / 1000,
      usage: entry > 0 ? this.#usageAfter(info, entry) : info.usage,
      files: files.length,
      added: files.reduce((sum, { added }) => sum + added, 0),
      removed: files.reduce((sum, { removed }) => sum + removed, 0),
      check: check?.code ?? null,
      check_output: check?.code == null ? null : check.output,
    };
  }

  #usageAfter({ id, head }: ConversationInfo, first: number): Usage {
    const { entries, conversations } = this.parts.store;
    const parts = conversations
      .children(id)
      .filter(({ kind, parent_call }) => kind === 'delegate' && (parent_call ?? 0) > first)
      .map((delegate) => this.overview.describe(delegate).usage);
    for (const entry of entries.backwards(head)) {
      if (entry.id <= first) break;
      if ('usage' in entry && entry.usage) parts.push(entry.usage);
    }
    const sum = (key: keyof Usage) => parts.reduce((total, usage) => total + (usage[key] ?? 0), 0);
    const cost = parts.some((usage) => usage.cost === null) ? null : sum('cost');
    return { input: sum('input'), cached: sum('cached'), output: sum('output'), cost };
  }
}

function chooseOne({ id, name }: Conversation, contestants: Conversation[], command: string): UsageError {
  const choices = contestants.map((each) => `\`agt ${command} ${each.id}\` (${each.model})`).join(' or ');
  return new UsageError(`${name ?? id} is a race. Name one of its contestants: ${choices || 'it has none left'}.`);
}

const withAdvice = (work: Promise<Revised>, advice: string): Promise<Revised> =>
  work.catch((error) => {
    throw error instanceof Conflict ? new AgtError(`${error.message} ${advice}`) : error;
  });
