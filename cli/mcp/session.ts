import { messageOf } from '../../base/errors.ts';
import type { Params, Result } from '../../protocol/methods/index.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import { Disconnected } from '../../system/rpc-client.ts';
import { caller, connect, type Daemon } from '../client/connect.ts';
import { handle } from '../print/format.ts';
import { say } from '../print/output.ts';

export type Opening = Omit<Params<'mcp.open'>, 'caller'>;

const UNKNOWN_OUTCOME =
  "agt's daemon ended during this call, so its outcome is unknown. Check the terminal with read_terminal before repeating it.";

/** A conversation of kind `mcp`. It outlasts a restart of the daemon, as its terminals do. */
export class Session {
  readonly handle: string;
  readonly tools: Result<'mcp.open'>['tools'];
  readonly #id: string;
  #daemon: Promise<Daemon> | undefined;
  #calls = 0;

  static async open(opening: Opening): Promise<Session> {
    const { daemon, opened } = await join(opening);
    return new Session(opening, daemon, opened);
  }

  private constructor(
    private readonly opening: Opening,
    daemon: Daemon,
    { conversation, tools }: Result<'mcp.open'>,
  ) {
    this.#id = conversation.id;
    this.handle = handle(conversation);
    this.tools = tools;
    this.#daemon = Promise.resolve(this.#keep(daemon));
  }

  /** Never throws: whatever goes wrong is a result for the agent. `onWait` hears when a person is needed. */
  async call(
    name: string,
    input: Record<string, unknown>,
    cancelled: AbortSignal,
    onWait: (why: string) => void,
  ): Promise<Result<'mcp.call'>> {
    const token = ++this.#calls;
    try {
      const daemon = await this.#connected();
      cancelled.throwIfAborted();
      cancelled.addEventListener('abort', () => daemon.call('mcp.cancel', { token }).catch(() => {}));
      const stopListening = daemon.on('request.opened', ({ request }) => onWait(waitingFor(request)));
      return await daemon.call('mcp.call', { token, name, input }).finally(stopListening);
    } catch (error) {
      return { text: `Error: ${error instanceof Disconnected ? UNKNOWN_OUTCOME : messageOf(error)}`, error: true };
    }
  }

  #connected(): Promise<Daemon> {
    this.#daemon ??= join({ ...this.opening, name: this.#id }).then(
      ({ daemon }) => this.#keep(daemon),
      (error) => {
        this.#daemon = undefined;
        throw error;
      },
    );
    return this.#daemon;
  }

  #keep(daemon: Daemon): Daemon {
    void daemon.closed.then(() => {
      this.#daemon = undefined;
    });
    return daemon;
  }
}

async function join(opening: Opening) {
  const daemon = await connect();
  try {
    const opened = await daemon.call('mcp.open', { ...opening, caller: caller() });
    daemon.on('request.opened', ({ request }) => say(waitingFor(request)));
    await daemon.call('conversation.watch', { conversation: opened.conversation.id, unattended: true });
    return { daemon, opened };
  } catch (error) {
    daemon.close();
    throw error;
  }
}

const waitingFor = ({ kind, id }: RequestInfo) =>
  `Waiting for a person: agt ${kind === 'secret' ? 'answer' : 'approve'} ${id}`;
