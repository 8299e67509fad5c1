import { type HostTerminal, programOf, type WaitResult } from '../../protocol/host.ts';
import type { ToolCall } from '../core/tool-call.ts';
import type { Machines } from '../machines/machines.ts';
import type { Requests } from '../policy/requests.ts';

type Request = ReturnType<Requests['openSecret']>;

/** How much of the screen a secret request quotes: enough to show which program asks, and why. */
const SCREEN_LINES = 10;

export const screenEnd = (text: string): string => text.trimEnd().split('\n').slice(-SCREEN_LINES).join('\n');

/** Keeps one request open for each password prompt of the agent's commands, for as long as the prompt is there. */
export class SecretPrompts {
  readonly #open = new Map<string, Request & { question: number; told?: boolean }>();
  /** The last call on each running command, which a prompt that no call meets is put down to, and its last prompt. */
  readonly #watched = new Map<string, { call: ToolCall; question?: number }>();

  constructor(
    private readonly machines: Machines,
    private readonly requests: Requests,
    log: (error: unknown) => void,
  ) {
    machines.terminals.on('changed', (key, terminal, before) => {
      this.#review(key, terminal);
      if (!terminal || (before?.foreground && !terminal.foreground)) this.#watched.delete(key);
      else this.#askUnmet(terminal).catch(log);
    });
  }

  /** From now until the command ends, its prompts become requests also between calls and after the run. */
  watch(call: ToolCall, key: string): void {
    if (call.scope.onRequest === 'wait') this.#watched.set(key, { ...this.#watched.get(key), call });
  }

  /** A removed conversation gets no more requests, though its command may go on in a person's terminal. */
  forget(conversation: string): void {
    for (const [key, { call }] of this.#watched) if (call.scope.conversation.id === conversation) this.unwatch(key);
  }

  unwatch(key: string): void {
    this.#watched.delete(key);
  }

  /**
   * For a call that meets a prompt: opens a request, or reuses the open one. `outcome` resolves when it is answered,
   * denied or lapses. `told` is whether an earlier call met it.
   */
  ask(call: ToolCall, { terminal, prompt = '', output }: WaitResult): { outcome: Request['outcome']; told: boolean } {
    const request = this.#request(call, terminal, prompt, output.cut?.tail ?? output.text);
    const { outcome, told = false } = request;
    request.told = true;
    return { outcome, told };
  }

  #request(call: ToolCall, terminal: HostTerminal, prompt: string, screen: string) {
    const { key, question, cwd } = terminal;
    const known = this.#open.get(key);
    if (known?.question === question) return known;
    known?.close('lapsed');
    const request = this.requests.openSecret(call, {
      cwd,
      prompt: call.scope.redact(prompt) || 'A program reads hidden input',
      program: programOf(terminal) ?? 'the shell',
      screen: screenEnd(call.scope.redact(screen)),
      type: async (secret) => {
        await (await this.machines.linkTo(key).start()).client.call('secret', { key, secret, question });
      },
    });
    const entry = { ...request, question, told: false };
    this.#open.set(key, entry);
    const watched = this.#watched.get(key);
    if (watched) watched.question = question;
    void request.outcome.then(() => this.#open.get(key) === entry && this.#open.delete(key));
    return entry;
  }

  async #askUnmet({ key, state, question }: HostTerminal): Promise<void> {
    const isUnmet = () => this.#watched.has(key) && this.#watched.get(key)?.question !== question;
    if (state !== 'secret' || !isUnmet()) return;
    const { screen = '', prompt } = (await this.machines.linkTo(key).current?.client.call('inspect', { key })) ?? {};
    const [terminal, watched] = [this.machines.terminals.get(key), this.#watched.get(key)];
    if (!watched || !isUnmet() || terminal?.state !== 'secret' || terminal.question !== question) return;
    this.#request(watched.call, terminal, prompt ?? screen.split('\n').at(-1) ?? '', screen);
  }

  #review(key: string, terminal: HostTerminal | undefined): void {
    const request = this.#open.get(key);
    if (!request || (terminal?.state === 'secret' && terminal.question === request.question)) return;
    const answered = terminal && terminal.question !== request.question && terminal.answeredBy === 'person';
    request.close(answered ? 'answered' : 'lapsed');
  }
}
