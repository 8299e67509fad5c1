import type { AgentContext, PermissionOption, SessionUpdate } from '@agentclientprotocol/sdk';
import { messageOf } from '../../base/errors.ts';
import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { Entry, EntryOf } from '../../protocol/shapes/entry.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import { caller, type Daemon } from '../client/connect.ts';
import type { Listeners } from '../client/watch.ts';
import { say } from '../print/output.ts';
import { callOf, chunk, diffContent, updatesOf } from './updates.ts';

/** Tells an editor of one run, and puts its requests to the person there. */
export class EditorTurn {
  /** How much of the response that is under way the editor has. */
  #sent = { text: 0, reasoning: 0 };
  #hasSeenOwnMessage = false;
  #mode: string;
  readonly #calls = new Map<number, EntryOf<'tool_call'>>();
  readonly #asking = new Map<string, AbortController>();

  constructor(
    private readonly editor: AgentContext,
    private readonly info: ConversationInfo,
  ) {
    this.#mode = info.mode;
  }

  readonly listeners: Listeners = {
    draft: ({ part, text }) => {
      if (part === 'reset') this.#sent = { text: 0, reasoning: 0 };
      else this.#sent[part] += text.length;
      this.#tell(chunk(part === 'text' ? 'agent_message_chunk' : 'agent_thought_chunk', text));
    },
    entry: ({ entry }) => this.#tell(this.#updatesOf(entry)),
    'conversation.changed': ({ info: { id, mode } }) => {
      if (id !== this.info.id || mode === this.#mode) return;
      this.#mode = mode;
      this.#tell([{ sessionUpdate: 'current_mode_update', currentModeId: mode }]);
    },
    'request.opened': ({ request }, daemon) => void this.#ask(request, daemon).catch((error) => say(messageOf(error))),
    // It may have been answered from a shell.
    'request.closed': ({ request }) => this.#asking.get(request)?.abort(),
  };

  get #workspace(): string {
    return this.info.origin ?? this.info.workspace;
  }

  #updatesOf(entry: Entry): SessionUpdate[] {
    if (entry.type === 'tool_call') this.#calls.set(entry.id, entry);
    if (entry.type === 'tool_result') this.#calls.delete(entry.call);
    if (entry.type === 'user' && !this.#hasSeenOwnMessage) {
      this.#hasSeenOwnMessage = true;
      return [];
    }
    if (entry.type !== 'assistant') return updatesOf(entry, this.#workspace);
    const rest = {
      ...entry,
      text: entry.text.slice(this.#sent.text),
      reasoning: entry.reasoning?.slice(this.#sent.reasoning),
    };
    this.#sent = { text: 0, reasoning: 0 };
    return updatesOf(rest, this.#workspace);
  }

  #tell(updates: SessionUpdate[]): void {
    for (const update of updates)
      this.editor.notify('session/update', { sessionId: this.info.id, update }).catch(() => {});
  }

  async #ask(request: RequestInfo, daemon: Daemon): Promise<void> {
    const { id, kind, tool: name, effect, input, reason, always, diff } = request;
    if (this.#asking.has(id)) return;
    const closed = new AbortController();
    this.#asking.set(id, closed);
    // A secret that was typed into the editor would be a message to the model.
    if (kind === 'secret')
      return this.#tell(
        chunk(
          'agent_thought_chunk',
          `\n\nagt: a program asks for a secret. Type it in a shell, with \`agt answer ${id}\`.\n\n`,
        ),
      );

    const call = [...this.#calls.values()].find((each) => request.conversation === this.info.id && each.name === name);
    const text = call?.text ?? String(input.command ?? input.path ?? reason);
    const why = { type: 'content', content: { type: 'text', text: reason } } as const;
    const toolCall = {
      ...callOf(String(call?.id ?? id), { name, effect, input }, text, this.#workspace),
      content: [...diffContent(diff ?? '', this.#workspace), why],
    };
    const options: PermissionOption[] = [
      { optionId: 'approve', kind: 'allow_once', name: 'Approve' },
      ...(always ? [{ optionId: 'always', kind: 'allow_always', name: `Always: ${always}` } as const] : []),
      { optionId: 'deny', kind: 'reject_once', name: 'Deny' },
    ];
    const waiting = { cancellationSignal: closed.signal };
    const { outcome } = await this.editor.request(
      'session/request_permission',
      { sessionId: this.info.id, toolCall, options },
      waiting,
    );
    if (closed.signal.aborted || outcome.outcome !== 'selected') return;
    const answer = { request: id, caller: caller() };
    if (outcome.optionId === 'approve' || outcome.optionId === 'always')
      await daemon.call('request.approve', { ...answer, always: outcome.optionId === 'always' });
    else await daemon.call('request.deny', answer);
  }
}
