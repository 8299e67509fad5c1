import { EventEmitter } from 'node:events';
import type { Duplex } from 'node:stream';
import { JSONRPCClient, JSONRPCErrorException } from 'json-rpc-2.0';
import { AgtError, attempt, type Diagnosis } from '../base/errors.ts';
import { LineSplitter, MAX_MESSAGE_BYTES } from './framing.ts';

/** What a server offers: each method's parameters and result, and each event's payload. */
export interface Api {
  methods: Record<string, { params: object; result: unknown }>;
  events: Record<string, object>;
}

/** The other end went away before it answered. */
export class Disconnected extends AgtError {}

/** A result can carry a whole patch, so it may be larger than a request. */
const MAX_RESULT_BYTES = 256 * 1024 * 1024;

/** Runs `action` after all pending promise callbacks, and before any more I/O. */
const afterPromises = (action: () => void) => queueMicrotask(() => process.nextTick(action));

/** The calling end of a JSON-RPC connection. */
export class Client<A extends Api> {
  readonly closed: Promise<void>;
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #rpc = new JSONRPCClient((request) => this.#send(JSON.stringify(request)));
  /** Lines that arrived after an answer, held back until its caller has received it. */
  #behindAnswer: string[] | undefined;
  /** Every answer has reached its caller by the time this is set, so a call that fails later was cut off. */
  #isClosed = false;

  /** `lost` is the error for calls that are still open when the connection closes. */
  constructor(
    private readonly socket: Duplex,
    private readonly lost: string | Diagnosis,
  ) {
    const lines = new LineSplitter(
      (line) => this.#receive(line),
      () => socket.destroy(),
      MAX_RESULT_BYTES,
    );
    socket.on('data', (chunk) => lines.push(chunk));
    socket.on('error', () => socket.destroy());
    this.closed = new Promise((resolve) =>
      socket.once('close', () => {
        this.#isClosed = true;
        this.#rpc.rejectAllPendingRequests('closed');
        resolve();
      }),
    );
  }

  async call<M extends keyof A['methods'] & string>(
    method: M,
    params: A['methods'][M]['params'],
  ): Promise<A['methods'][M]['result']> {
    if (!this.socket.writable) throw new Disconnected(this.lost);
    try {
      return await this.#rpc.request(method, params);
    } catch (error) {
      if (!(error instanceof JSONRPCErrorException)) throw error;
      throw this.#isClosed ? new Disconnected(this.lost) : new AgtError(error.message, error.code);
    }
  }

  /** Returns a function that stops listening. */
  on<E extends keyof A['events'] & string>(event: E, listener: (payload: A['events'][E]) => void): () => void {
    this.#events.on(event, listener);
    return () => this.#events.off(event, listener);
  }

  close(): void {
    this.socket.destroy();
  }

  #send(json: string): void {
    if (Buffer.byteLength(json) > MAX_MESSAGE_BYTES) throw new Error('The message is over 16 MB. Send less at once.');
    this.socket.write(`${json}\n`);
  }

  /**
   * Keeps messages in order. An answer reaches its caller through promises and an event does not, so a later event
   * could overtake it.
   */
  #receive(line: string): void {
    if (this.#behindAnswer) {
      this.#behindAnswer.push(line);
      return;
    }
    const message = attempt(() => JSON.parse(line));
    if (!message) {
      this.close();
      return;
    }
    if (message.method) {
      this.#events.emit(message.method, message.params);
      return;
    }
    this.#rpc.receive(message);
    const held: string[] = [];
    this.#behindAnswer = held;
    afterPromises(() => {
      this.#behindAnswer = undefined;
      for (const next of held) this.#receive(next);
    });
  }
}
