import type { Wait, WaitResult } from '../protocol/host.ts';
import type { Terminal } from './terminal.ts';
import { Traces } from './traces.ts';
import { report, waitForResult } from './waiting.ts';

/** Bounds the remembered calls. Few are open at once: only those of runs that nobody resumed pile up. */
const MAX_CALLS = 2000;
/** How long an interrupted command gets to end, so that its last output is in the result. */
const INTERRUPT_MS = 1000;
/** More password prompts than one command has. */
const MAX_PREVIOUS = 16;

type Typist = (signal: AbortSignal) => Promise<Partial<WaitResult>>;

interface HostCommand {
  terminal: Terminal;
  /** Result fields learnt while typing. Undefined until the command or keys have been typed. */
  typed?: Partial<WaitResult>;
  result?: WaitResult;
  /** The results of its earlier waits, as up to a password prompt, which a daemon that rejoins has not seen. */
  previous: WaitResult[];
  cut?: AbortController;
  /** Ends the wait that is under way without taking any output, and resolves when it has. */
  dismiss?(): Promise<unknown>;
}

/** The agent's calls, each kept until the daemon has stored its result, so that none is lost or made twice. */
export class Calls {
  readonly traces = new Traces();
  readonly #calls = new Map<number, HostCommand>();
  /** Calls up to this id may have gone to another host or been evicted, so whether they ran is unknown. */
  #unknownUpTo: number | undefined;

  beginAfter(lastCall: number): void {
    this.#unknownUpTo ??= lastCall;
  }

  /** Types the call's input, unless it has been typed already, and waits for the result. */
  async perform(terminal: Terminal, wait: Wait, gone: AbortSignal, type: Typist): Promise<WaitResult> {
    const call = this.#open(terminal, wait);
    const typeAndTrace: Typist = (signal) => {
      this.traces.begin(terminal, wait);
      return type(signal);
    };
    return call.result ?? this.#follow(call, wait, gone, typeAndTrace);
  }

  /** Waits without typing. The result of an earlier wait of this call is kept only for `rejoin`. */
  wait(terminal: Terminal, wait: Wait, gone: AbortSignal): Promise<WaitResult> {
    const call = this.#open(terminal, wait);
    if (call.result) call.previous = [...call.previous, call.result].slice(-MAX_PREVIOUS);
    call.result = undefined;
    return this.#follow(call, wait, gone, async () => ({}));
  }

  /** Keeps a look at the screen. After a wait of the same call it replaces only the output, so no exit code is lost. */
  keep(terminal: Terminal, wait: Wait, result: WaitResult): WaitResult {
    const call = this.#open(terminal, wait);
    call.result = call.result ? { ...call.result, output: result.output } : result;
    return result;
  }

  async rejoin(wait: Wait, gone: AbortSignal): Promise<WaitResult | 'unseen' | 'unknown'> {
    const call = this.#calls.get(wait.call);
    // The last daemon's wait may still be under way, and two waits would each take part of the result.
    await call?.dismiss?.();
    if (call?.result || call?.typed) {
      const result = call.result ?? (await this.#follow(call, wait, gone, async () => ({})));
      return { ...result, previous: call.previous };
    }
    return call || wait.call > (this.#unknownUpTo ?? Number.POSITIVE_INFINITY) ? 'unseen' : 'unknown';
  }

  cut(id: number, interrupt: boolean): void {
    const { terminal, typed, cut } = this.#calls.get(id) ?? {};
    // What a person started in their own terminal is theirs to interrupt.
    const running = terminal?.staged || (terminal?.phase === 'running' && !terminal.spec.personal);
    if (interrupt && typed && terminal && running) {
      terminal.write(Buffer.from('\x03'), 'agent');
      setTimeout(() => cut?.abort(), INTERRUPT_MS);
    } else cut?.abort();
  }

  #open(terminal: Terminal, { call: id, committed }: Wait): HostCommand {
    for (const each of committed) this.#calls.delete(each);
    const known = this.#calls.get(id);
    if (known?.terminal === terminal) return known;
    const call = { terminal, previous: [] };
    this.#calls.set(id, call);
    for (const oldest of this.#calls.keys()) {
      if (this.#calls.size <= MAX_CALLS) break;
      this.#calls.delete(oldest);
      this.#unknownUpTo = Math.max(this.#unknownUpTo ?? 0, oldest);
    }
    return call;
  }

  #follow(call: HostCommand, wait: Wait, gone: AbortSignal, type: Typist): Promise<WaitResult> {
    const cut = new AbortController();
    const earlier = call.dismiss?.();
    let dismissed = false;
    const abandon = () => {
      dismissed = true;
      cut.abort();
    };
    const follow = async (): Promise<WaitResult> => {
      if (earlier) await earlier;
      call.typed ??= await type(cut.signal);
      const waitEnd = await waitForResult(call.terminal, wait, cut.signal);
      // Nobody receives this result, so leave the output unread for the next wait.
      if (dismissed) return { status: 'running', output: { text: '' }, terminal: call.terminal.describe() };
      this.traces.stop(wait.call);
      call.result = { ...report(call.terminal, waitEnd), ...call.typed };
      return call.result;
    };
    if (gone.aborted) abandon();
    gone.addEventListener('abort', abandon);
    const result = follow().finally(() => gone.removeEventListener('abort', abandon));
    call.cut = cut;
    call.dismiss = () => {
      abandon();
      return result.catch(() => {});
    };
    return result;
  }
}
