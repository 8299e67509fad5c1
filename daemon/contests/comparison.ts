import { AgtError, messageOf, UsageError } from '../../base/errors.ts';
import { KeyedMutex } from '../../base/mutex.ts';
import type { Params } from '../../protocol/methods/index.ts';
import type { Standing } from '../../protocol/methods/workspaces.ts';
import type { Caller, ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { Usage } from '../../protocol/shapes/entry.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Check } from '../../storage/workspaces.ts';
import { type Checking, runCheck } from '../runs/check.ts';
import { requirePerson } from '../runs/guard.ts';
import type { Overview } from '../runs/overview.ts';
import type { Runs } from '../runs/runs.ts';
import type { RunServices } from '../runs/services.ts';
import { scopeOf } from '../runs/setup.ts';
import type { Progress } from '../workspaces/copies/copies.ts';
import { contestantsOf, ownerOf } from './family.ts';

/** How many of the entries that a check adds are searched for warnings. */
const MAX_NOTICES = 100;

interface Judging extends Omit<Checking, 'command'> {
  command?: string;
  caller?: Caller;
  progress: Progress;
}

/** Sets a conversation and its forks side by side, and runs their checks. */
export class Comparison {
  /** A view and `agt race` both ask for the same check, and the second gets the first's result. */
  readonly #checking = new KeyedMutex();

  constructor(
    private readonly services: RunServices,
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
    if (check !== undefined && caller) await requirePerson(this.services, caller, 'Running a check');
    const standings: Standing[] = [];
    // One at a time, so that checks compete for neither ports nor cores.
    for (const { id } of contestantsOf(this.services, ownerOf(this.services, target))) {
      const judge = () => this.#check(id, { command: check, seconds: check_timeout, caller, abandoned, progress });
      const before = this.services.store.conversations.get(id)?.head ?? 0;
      const result = await (caller ? this.#checking.run(id, judge) : judge());
      const conversation = this.services.store.conversations.get(id);
      if (!conversation) continue;
      const warnings = this.services.store.entries
        .after(conversation.head, before, MAX_NOTICES)
        .flatMap((entry) => (entry.type === 'notice' && entry.level === 'warning' ? entry.text : []));
      standings.push({ ...(await this.#standing(conversation, result)), ...(warnings.length > 0 && { warnings }) });
    }
    return standings;
  }

  /** Whether the files where it works are its own work, and will stay as they are. */
  #canBeChecked({ id, origin }: Conversation): boolean {
    const { workspaces, changeSets } = this.services.store;
    const picks = changeSets
      .ofFamily(workspaces.familyOf(id))
      .filter(({ state, details }) => state === 'applied' && details.pick);
    return !this.runs.active(id) && (origin !== null || (picks.at(-1)?.conversation ?? id) === id);
  }

  /** Runs the given check. Without one, gives the last result while it holds, and runs a race's check once it can. */
  async #check(id: string, { command: given, caller, progress, ...checking }: Judging): Promise<Check | undefined> {
    const { store, workspaces } = this.services;
    const conversation = store.conversations.get(id);
    const last = store.workspaces.checkOf(id);
    const command = given ?? last?.command;
    if (!conversation || command === undefined) return undefined;
    if (!this.#canBeChecked(conversation)) return !this.runs.active(id) && last?.command === command ? last : undefined;
    const tree = await workspaces.treeOf(conversation).catch(() => null);
    if (given === undefined && last?.code !== null && last?.tree === tree) return last;
    // Nothing runs in the person's own directory unless it was just asked for.
    const mayRun =
      caller &&
      (given !== undefined || (conversation.origin !== null && !(await this.services.terminals.driverOf(caller))));
    if (!mayRun) return undefined;

    progress(`Checking ${id} (${conversation.model}): ${command}`);
    const scope = scopeOf(this.services, id, caller);
    const result = await runCheck(this.services, scope, { ...checking, command }).catch((error) => {
      checking.abandoned.throwIfAborted();
      return { code: 126, output: `The check could not run: ${messageOf(error)}` };
    });
    const check = { conversation: id, command, tree, ...result };
    if (store.conversations.get(id)) store.workspaces.saveCheck(check);
    return check;
  }

  async #standing(conversation: Conversation, check: Check | undefined): Promise<Standing> {
    const { store, workspaces } = this.services;
    const { id, origin } = conversation;
    const info = this.overview.describe(conversation);
    // The original is measured from its latest fork on, so that all stand on the same footing.
    const ownCopy = store.workspaces.copyOf(id);
    const fork = ownCopy ? undefined : store.workspaces.copiesOf(id).at(-1);
    const files = await workspaces
      .changes(conversation, ({ patch }) => patch.files(), fork?.inherits)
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
    const { entries, conversations } = this.services.store;
    const usages = conversations
      .children(id)
      .filter(({ kind, parent_call }) => kind === 'delegate' && (parent_call ?? 0) > first)
      .map((delegate) => this.overview.describe(delegate).usage);
    for (const entry of entries.backwards(head)) {
      if (entry.id <= first) break;
      if ('usage' in entry && entry.usage) usages.push(entry.usage);
    }
    const sum = (key: keyof Usage) => usages.reduce((total, usage) => total + (usage[key] ?? 0), 0);
    const cost = usages.some((usage) => usage.cost === null) ? null : sum('cost');
    return { input: sum('input'), cached: sum('cached'), output: sum('output'), cost };
  }
}
