import { yieldIfDue } from '../../base/yield.ts';
import type { ConversationInfo, Phase, Status } from '../../protocol/shapes/conversation.ts';
import type { EntryOf, Usage } from '../../protocol/shapes/entry.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import type { Conversation } from '../../storage/conversations.ts';
import { isRemote } from '../core/copy-roots.ts';
import { headline } from '../core/headline.ts';
import { currentBranch } from '../sandbox/repositories.ts';
import type { ActiveRun } from './active-run.ts';
import { goalOf } from './goal.ts';
import type { Runs } from './runs.ts';
import type { RunServices } from './services.ts';

/** About a screenful. Those that are unfinished or unread are listed besides. */
const RECENT = 20;
const ACTIVITY_LENGTH = 200;
/** Notices and approvals may follow the entry that says what a conversation last did. */
const ACTIVITY_LOOKBACK = 5;

const phases: Record<Phase, string> = {
  thinking: 'thinking',
  summarising: 'summarising',
  retrying: 'waiting to retry',
  delegating: 'waiting for a delegate',
  checking: 'running its check',
};

const byUrgency: Status[] = ['waiting', 'interrupted', 'running'];
const urgency = (status: Status) => (byUrgency.includes(status) ? byUrgency.indexOf(status) : byUrgency.length);

/** Conversations as clients see them. */
export class Overview {
  constructor(
    private readonly services: RunServices,
    private readonly runs: Runs,
  ) {}

  /** `open` and `branches` save looking up the same again for each row of a list. */
  describe(
    conversation: Conversation,
    open = this.#requestsByConversation(),
    branches = new Map<string, string | null>(),
  ): ConversationInfo {
    const { id, name, model, effort, mode, workspace, origin, parent, kind, title, updated } = conversation;
    const active = this.runs.active(id);
    const run = active && !active.row ? compacting(active) : this.runs.latest(id);
    const [call] = active?.transcript.openCalls ?? [];
    const phase = call ? null : (active?.phase ?? null);
    const doing = call ? labelled(call) : phase && phases[phase];
    const request = open.get(id);
    const status = this.#statusOf(conversation, run?.status, open);
    const members = [conversation, ...(kind === 'race' ? this.services.store.conversations.children(id) : [])];
    const usage = usageOf(members);
    if (!branches.has(workspace)) branches.set(workspace, currentBranch(workspace) ?? null);
    return {
      id,
      name,
      status,
      reason: run?.reason ?? null,
      limit: run?.limit ?? null,
      model,
      effort,
      mode,
      workspace,
      origin,
      parent,
      kind: conversation.driver === 'mcp' ? 'mcp' : kind,
      usage,
      cache_share: usage.input > 0 ? Math.min(1, usage.cached / usage.input) : null,
      title,
      activity: (request ? asking(request) : (run?.reason ?? doing ?? this.#lastActivity(conversation))).slice(
        0,
        ACTIVITY_LENGTH,
      ),
      phase,
      context: { used: conversation.context_used, size: conversation.context_size },
      unread: members.some(({ unread }) => unread),
      branch: branches.get(workspace) ?? null,
      machine: isRemote(conversation) ? conversation.machine : null,
      denied: run && 'denied' in run ? run.denied : 0,
      structured: (run && 'goal' in run && goalOf(run).schema && true) || undefined,
      head: conversation.head ?? 0,
      started: run?.started ?? null,
      ended: run?.ended ?? null,
      updated,
    };
  }

  get(id: string): ConversationInfo {
    return this.describe(this.services.conversations.get(id));
  }

  /** Families, those that need a person first and then the newest, each parent ahead of its children. */
  async list(all: boolean): Promise<ConversationInfo[]> {
    const { store, conversations } = this.services;
    const open = this.#requestsByConversation();
    const listed = store.conversations.recentRoots(all ? undefined : RECENT);
    const unfinished = [...store.runs.unfinished(), ...open.keys(), ...store.conversations.unread()].flatMap((id) =>
      conversations.lineage(id).slice(-1),
    );
    const branches = new Map<string, string | null>();
    const roots = new Set([...listed, ...unfinished.map(({ id }) => id)]);
    const family = (conversation: Conversation): ConversationInfo[] => [
      this.describe(conversation, open, branches),
      ...store.conversations.children(conversation.id).flatMap(family),
    ];
    const rank = (members: ConversationInfo[]) => Math.min(...members.map(({ status }) => urgency(status)));
    const families: ConversationInfo[][] = [];
    for (const id of roots) {
      // A short list is made in one piece, so that its rows agree with each other.
      if (families.length >= RECENT) await yieldIfDue();
      const root = store.conversations.get(id);
      if (root) families.push(family(root));
    }
    return families.sort((a, b) => rank(a) - rank(b)).flat();
  }

  /** The oldest request that holds up each conversation, its own or a delegate's. */
  #requestsByConversation(): Map<string, RequestInfo> {
    const open = new Map<string, RequestInfo>();
    for (const request of this.services.requests.list().toReversed()) {
      for (const { id } of this.services.conversations.delegationChain(request.conversation)) open.set(id, request);
    }
    return open;
  }

  #statusOf({ id, kind }: Conversation, stored: Status | undefined, open: Map<string, RequestInfo>): Status {
    if (stored) return stored === 'running' && open.has(id) ? 'waiting' : stored;
    if (kind !== 'race') return open.has(id) ? 'waiting' : 'done';
    const contestants = this.services.store.conversations
      .children(id)
      .map((child) => this.describe(child, open).status);
    const order: Status[] = ['waiting', 'running', 'interrupted', 'done', 'stopped', 'failed'];
    return order.find((status) => contestants.includes(status)) ?? 'done';
  }

  #lastActivity({ head, driver }: Conversation): string {
    let looked = 0;
    for (const entry of this.services.store.entries.backwards(head)) {
      if (entry.type === 'assistant') return entry.text.trim();
      if (driver === 'mcp' && entry.type === 'tool_call') return labelled(entry);
      if (++looked === ACTIVITY_LOOKBACK) break;
    }
    return '';
  }
}

function usageOf(conversations: Conversation[]): Usage {
  const sum = (count: (each: Conversation) => number) => conversations.reduce((total, each) => total + count(each), 0);
  return {
    input: sum((each) => each.input_tokens),
    cached: sum((each) => each.cached_tokens),
    output: sum((each) => each.output_tokens),
    cost: sum((each) => each.unpriced_steps) > 0 ? null : sum((each) => each.cost),
  };
}

/** A compaction has no row, and shows as a run only while it lasts. */
const compacting = ({ started }: ActiveRun) =>
  ({ status: 'running', reason: null, limit: null, started, ended: null }) as const;

const labelled = ({ name, effect, text }: Pick<EntryOf<'tool_call'>, 'name' | 'effect' | 'text'>) =>
  `${effect === 'command' ? '$' : name} ${text}`;

function asking({ kind, id, tool: name, effect, input, reason }: RequestInfo): string {
  if (kind === 'secret') return `answer ${id}: ${reason}`;
  if (effect === 'network') return `approve ${id}: ${reason}`;
  return `approve ${id}: ${labelled({ name, effect, text: headline(input) })}`;
}
