import { AgtError } from '../../base/errors.ts';
import type { HostApi } from '../../protocol/host.ts';
import type { Client } from '../../system/rpc-client.ts';

type Methods = HostApi['methods'];

/** Time is counted in ticks of a timer, so that a suspended machine or a stalled daemon is not held against the host. */
const TICK_MS = 1000;
/** A ping takes a millisecond, so a host that leaves one unanswered for this many ticks is stuck. */
const STUCK_TICKS = 9;
/** What any call may take beyond its own timeout. The longest wait within one is 20 s, for a shell's prompt, twice. */
const GRACE_TICKS = 60;

/** The host has not answered in time. It may yet act on the call. */
export class HostStuck extends AgtError {
  constructor() {
    const problem = 'The pty host does not answer';
    const fix = 'Run `agt daemon stop --all`, which ends it and every terminal.';
    super({ problem, fix, message: `${problem}, so no terminal works. A person can run \`agt daemon stop --all\`.` });
  }
}

/** Calls the host, with a deadline on every call. While a call is open, pings tell a long wait from a stuck host. */
export class HostClient {
  readonly #open = new Set<{ ticksLeft: number; fail(error: Error): void }>();
  #timer: NodeJS.Timeout | undefined;
  /** The age of the ping that is under way. */
  #pingTicks: number | undefined;

  constructor(readonly connection: Client<HostApi>) {}

  /** True until the host answers again or ends. Calls fail at once meanwhile. */
  get stuck(): boolean {
    return (this.#pingTicks ?? 0) >= STUCK_TICKS;
  }

  call<M extends keyof Methods>(method: M, params: Methods[M]['params']): Promise<Methods[M]['result']> {
    // A host that recovers must still learn that a wait is over.
    if (method === 'cut') return this.connection.call(method, params);
    if (this.stuck) return Promise.reject(new HostStuck());
    // A viewer's call for a frame rightly lasts until the screen changes.
    const ownMs = method === 'frame' ? Number.POSITIVE_INFINITY : 'timeoutMs' in params ? Number(params.timeoutMs) : 0;
    return new Promise((resolve, fail) => {
      const open = { ticksLeft: ownMs / TICK_MS + GRACE_TICKS, fail };
      this.#open.add(open);
      this.#timer ??= setInterval(() => this.#tick(), TICK_MS).unref();
      this.connection
        .call(method, params)
        .then(resolve, fail)
        .then(() => this.#open.delete(open));
    });
  }

  #tick(): void {
    if (this.#open.size === 0) {
      clearInterval(this.#timer);
      this.#timer = undefined;
    } else if (this.#pingTicks === undefined) this.#ping();
    else this.#pingTicks++;
    for (const open of this.#open) {
      if (--open.ticksLeft > 0 && !this.stuck) continue;
      this.#open.delete(open);
      open.fail(new HostStuck());
    }
  }

  /** An empty `list` is a ping that every released host knows. */
  #ping(): void {
    const answered = () => {
      this.#pingTicks = undefined;
    };
    this.#pingTicks = 0;
    this.connection.call('list', { keys: [] }).then(answered, answered);
  }
}
