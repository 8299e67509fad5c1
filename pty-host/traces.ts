import type { CallTrace, Wait } from '../protocol/host.ts';
import { quietPeriods } from './os/write-counter.ts';
import type { Terminal } from './terminal.ts';

/** The daemon asks as a call ends, so this need only cover the calls that are open at once. */
const MAX_TRACES = 256;

/** What the daemon needs in order to tell a call's changes from a person's. It is kept here, to outlast the daemon. */
export class Traces {
  readonly #traces = new Map<number, { trace: CallTrace; stop(): void }>();

  /** Follows a call until `stop`, the end of its command, or its timeout. */
  begin(terminal: Terminal, { call, timeoutMs }: Wait): void {
    const unread = terminal.ended;
    const onPhase = () => {
      if (!terminal.ended?.staged || terminal.ended === unread) return;
      trace.ended = Date.now();
      stop();
    };
    const stop = () => {
      terminal.off('phase', onPhase);
      sampling.stop();
    };
    const sampling = quietPeriods(() => terminal.jobs.shell, timeoutMs);
    const trace: CallTrace = { quiet: sampling.periods };
    terminal.on('phase', onPhase);
    this.#traces.set(call, { trace, stop });
    for (const oldest of this.#traces.keys()) {
      if (this.#traces.size <= MAX_TRACES) break;
      this.stop(oldest);
      this.#traces.delete(oldest);
    }
  }

  stop(call: number): void {
    this.#traces.get(call)?.stop();
  }

  of(call: number): CallTrace | null {
    return this.#traces.get(call)?.trace ?? null;
  }
}
