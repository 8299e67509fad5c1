import { createHash } from 'node:crypto';
import type { Conversation } from '../../storage/conversations.ts';
import type { RequestRow } from '../../storage/requests.ts';
import type { Action, Permit } from '../core/action.ts';
import type { Core } from '../core/core.ts';
import { wasInterrupted } from '../core/halt.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { isGuardFile } from '../sandbox/guard-files.ts';
import { locate, shownWorkspace } from '../sandbox/locate.ts';
import { skillFoldersOf } from '../sandbox/skill-mounts.ts';
import { withRuling } from './hook-rulings.ts';
import { judge } from './modes.ts';
import { type Requests, UNATTENDED } from './requests.ts';
import { asClaudes } from './rules/claude-call.ts';
import { acceptGaps, openGaps, withGaps } from './rules/gaps.ts';
import { rulesOf } from './rules/rules.ts';
import { approvalEntry, type PolicyContext, type VerdictOf } from './verdict.ts';

type Refusal = Omit<VerdictOf<'deny'>, 'decision'>;

const STALE: Refusal = {
  by: 'the check before acting',
  why: 'the directory, file or terminal changed after the request was shown, so nothing was done',
  instead: 'Look at it again, and repeat the call if it is still right.',
};

/** Decides what a tool call may do. */
export class Policy {
  /** One callback for each call that waits for a person. It wakes the call if its request or terms have changed. */
  readonly #waiters = new Set<() => void>();

  constructor(
    private readonly core: Core,
    private readonly requests: Requests,
  ) {
    // Closing a request changes its conversation too. Waiters are checked once the whole change has been made.
    core.conversations.onChange(() => {
      if (this.#waiters.size === 0) return;
      queueMicrotask(() => {
        for (const look of this.#waiters) look();
      });
    });
  }

  /**
   * Returns once the call may act, asking a person if the mode says so; throws what the model should be told if not.
   * `needs` is asked again after an approval, which holds only if it comes out the same.
   *
   * All that it knows of an earlier request is that request's row, so it takes up after a crash where it left off.
   */
  async authorize(call: ToolCall, needs: () => Promise<Action | undefined>): Promise<Permit | undefined> {
    const { id } = call.scope.conversation;
    const latest = () => this.core.store.requests.approvalOf(id, call.id);
    try {
      for (;;) {
        const answered = latest();
        if (answered?.outcome === 'denied') throw denial(answered);
        const needed = await needs();
        const action = needed ?? { kind: 'other' };
        const terms = this.#terms(call);
        const context = this.#context(call);
        const gaps = openGaps(this.core, call, context);
        let verdict = withGaps(withRuling(await judge(action, context), call.hooks?.said, action, context.mode), gaps);
        if (!needed && !call.hooks?.said && !answered && verdict.decision === 'allow') return undefined;
        if (verdict.decision === 'ask' && !answered) {
          verdict = withRuling(verdict, await call.hooks?.consult(), action, context.mode);
        }
        call.stopped.throwIfAborted();
        // If an answer arrived meanwhile, start over, so that it is checked against the state after it.
        const request = latest();
        if (request?.outcome !== answered?.outcome) continue;

        if (verdict.decision === 'deny') throw this.#refuse(call, verdict);
        if (request?.outcome === 'approved') {
          if (request.fingerprint !== fingerprintOf(action, call)) throw this.#refuse(call, STALE);
          if (acceptGaps(this.core, id, gaps)) this.requests.grantsMade++;
          return { action };
        }
        if (verdict.decision === 'allow') {
          return {
            action,
            script: verdict.script,
            readsOnly: verdict.readsOnly,
            entry: approvalEntry(call.id, verdict),
          };
        }
        if (call.scope.onRequest === 'deny') {
          const why = `it needs approval (${verdict.why}), and nobody is there to give it`;
          throw this.#refuse(call, { by: UNATTENDED, why, instead: 'Do without it, or say what you need.' });
        }
        await this.#waitForChange(call, this.#ask(call, action, verdict, request), terms);
      }
    } finally {
      const left = latest();
      const staysOpen = left?.durable === 1 && wasInterrupted(call.stopped);
      if (left?.outcome === null && !staysOpen) this.requests.withdraw(left.id);
    }
  }

  #context(call: ToolCall): PolicyContext {
    const { scope } = call;
    const { conversation, config, env } = scope;
    const { paths, store, conversations } = this.core;
    const lineage = conversations.lineage(conversation.id).map(({ id }) => id);
    const skillFolders = () => skillFoldersOf(this.core, scope);
    return {
      paths,
      store,
      conversation,
      config,
      env,
      lineage,
      skillFolders,
      isGuardFile: (shown) => isGuardFile(this.core, scope, shown),
      rules: rulesOf(this.core, scope),
      call: asClaudes(call, scope),
      mode: conversations.strictestMode(conversation.id),
    };
  }

  /** The settings that a person can change while a request is open, as a string to compare. */
  #terms({ scope }: ToolCall): string {
    const { id, permissions } = scope.conversation;
    return `${this.core.conversations.strictestMode(id)} ${permissions} ${scope.onRequest} ${this.requests.grantsMade}`;
  }

  /** The id of an open request for exactly this action. */
  #ask(call: ToolCall, action: Action, { why, always }: VerdictOf<'ask'>, open: RequestRow | undefined): string {
    const fingerprint = fingerprintOf(action, call);
    if (open?.fingerprint === fingerprint) return open.id;
    if (open) this.requests.withdraw(open.id);
    const { conversation } = call.scope;
    const rules = always && 'commands' in always.offer ? always.offer.rules.map(({ rule }) => rule) : undefined;
    return this.requests.open(
      call,
      { kind: 'approval', reason: why, always: always?.text, rules, ...whereItActs(action, conversation) },
      // An MCP client's request is not durable, because no run could resume its call after a restart.
      { fingerprint, offer: always?.offer, durable: action.kind !== 'keys' && call.resumable },
    );
  }

  /** Settles when the request is closed or the terms have changed, and throws when the run is stopped. */
  async #waitForChange(call: ToolCall, request: string, terms: string): Promise<void> {
    const { stopped } = call;
    await new Promise<void>((resolve) => {
      const look = () => {
        const isOpen = this.core.store.requests.get(request)?.outcome === null;
        if (isOpen && !stopped.aborted && this.#terms(call) === terms) return;
        this.#waiters.delete(look);
        stopped.removeEventListener('abort', look);
        resolve();
      };
      this.#waiters.add(look);
      stopped.addEventListener('abort', look);
      look();
    });
    stopped.throwIfAborted();
  }

  #refuse({ id, scope }: ToolCall, { by, why, instead }: Refusal): Error {
    const entry = approvalEntry(id, { decision: 'deny', by, why: scope.redact(why) });
    this.core.conversations.append(scope.conversation.id, [entry]);
    return new Error(`${entry.text}. ${instead}`);
  }
}

function denial({ remark }: RequestRow): Error {
  const reason = remark ? `: ${remark}\n` : '. ';
  return new Error(`The person denied this call${reason}Do not repeat it. Find another way, or ask what they want.`);
}

/** Where the action would take effect, for the person who is asked. */
function whereItActs(action: Action, conversation: Conversation) {
  const cwd = 'cwd' in action ? action.cwd : shownWorkspace(conversation);
  if (action.kind === 'keys') return { cwd, program: action.program.name, screen: action.screen };
  if (action.kind === 'leave-sandbox') return { cwd, leaves_sandbox: true };
  if (action.kind === 'command' && action.leavesSandbox)
    return { cwd, leaves_sandbox: true, project_code: action.leavesSandbox.runs };
  return action.kind === 'write' ? { cwd, diff: action.diff } : { cwd };
}

/** Changes whenever the action would no longer do what was shown. */
function fingerprintOf(action: Action, { scope }: ToolCall): string {
  const real = (path: string) => locate(scope.conversation, path).real;
  const essence = () => {
    switch (action.kind) {
      case 'command':
        return [action.command, real(action.cwd), action.sandboxed, ...(action.leavesSandbox?.runs ?? [])];
      // Leave out the screen, which may redraw itself, and what is read from it. The epoch says whether the same
      // program still waits for the same input.
      case 'keys':
        return { ...action, screen: undefined, commands: undefined };
      case 'read':
      case 'write':
        return [action, real(action.path)];
      default:
        return action;
    }
  };
  return createHash('sha256').update(JSON.stringify(essence())).digest('base64');
}
