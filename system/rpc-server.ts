import { setMaxListeners } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { createJSONRPCErrorResponse, JSONRPCErrorCode, JSONRPCServer } from 'json-rpc-2.0';
import { AgtError, messageOf } from '../base/errors.ts';
import { LineSplitter, MAX_DEPTH, nestsTooDeep } from './framing.ts';
import type { Api } from './rpc-client.ts';

/** Unread bytes, beyond the kernel's own buffer, at which a client counts as slow. */
const LAGGING_BYTES = 64 * 1024;
/** A client this far behind, not counting one large message, has stopped reading. It is dropped, and can connect again. */
const MAX_UNREAD_BYTES = 32 * 1024 * 1024;
/** Calls that one connection may have open. The daemon keeps a few for each terminal on its one to the host. */
const MAX_OPEN_CALLS = 10_000;

/** One client, as a handler sees it. */
export class Connection<A extends Api> {
  readonly #closing = new AbortController();
  /** Aborts when the client goes away. */
  readonly closed = this.#closing.signal;
  /** The longest message since the client last had nothing to read. Even a quick client needs a moment for it. */
  #longest = 0;

  constructor(private readonly socket: Socket) {
    setMaxListeners(0, this.closed);
    socket.on('error', () => socket.destroy());
    socket.once('close', () => this.#closing.abort());
  }

  /** Whether the client is reading slowly, so that optional events are better skipped. */
  get lagging(): boolean {
    return this.socket.writableLength > LAGGING_BYTES;
  }

  onDrain(listener: () => void): void {
    this.socket.once('drain', listener);
  }

  /** Events go out together, at the end of this turn of the event loop or within `delayMs`, and wake the client once. */
  notify<E extends keyof A['events'] & string>(event: E, payload: A['events'][E], delayMs = 0): void {
    const flush = () => this.socket.uncork();
    const isFirst = this.socket.writableCorked === 0;
    if (isFirst) this.socket.cork();
    if (delayMs === 0) setImmediate(flush);
    else if (isFirst) setTimeout(flush, delayMs);
    this.#write({ jsonrpc: '2.0', method: event, params: payload });
  }

  /** An answer goes out at once, behind any events. */
  send(message: object): void {
    this.#write(message);
    this.socket.uncork();
  }

  #write(message: object): void {
    const unread = this.socket.writableLength;
    if (unread - this.#longest > MAX_UNREAD_BYTES) this.socket.destroy();
    if (!this.socket.writable) return;
    const line = `${JSON.stringify(message)}\n`;
    this.#longest = Math.max(unread === 0 ? 0 : this.#longest, line.length);
    this.socket.write(line);
  }
}

export type Handlers<A extends Api> = {
  [M in keyof A['methods']]: (
    params: A['methods'][M]['params'],
    connection: Connection<A>,
  ) => A['methods'][M]['result'] | Promise<A['methods'][M]['result']>;
};

/** A JSON-RPC server, not yet listening. `onBug` hears of every error that is not an `AgtError`. */
export function rpcServer<A extends Api>(handlers: Handlers<A>, onBug: (error: unknown) => void): Server {
  const rpc = new JSONRPCServer<Connection<A>>({
    errorListener: (_, error) => error instanceof AgtError || onBug(error),
  });
  rpc.mapErrorToJSONRPCErrorResponse = (id, error: unknown) =>
    createJSONRPCErrorResponse(
      id,
      error instanceof AgtError ? error.code : JSONRPCErrorCode.InternalError,
      messageOf(error),
    );
  for (const [method, handler] of Object.entries(handlers)) {
    rpc.addMethod(method, (params, connection) => handler(params ?? {}, connection));
  }
  // Half-open, so that `echo REQUEST | nc -U SOCKET` still gets its answer.
  return createServer({ allowHalfOpen: true }, (socket) => serve(socket, rpc));
}

function serve<A extends Api>(socket: Socket, rpc: JSONRPCServer<Connection<A>>): void {
  const connection = new Connection<A>(socket);
  let openCalls = 0;
  const refuse = (why: string) =>
    connection.send(createJSONRPCErrorResponse(null, JSONRPCErrorCode.InvalidRequest, why));
  const endIfAnswered = () => openCalls === 0 && socket.readableEnded && socket.end();

  async function answer(line: string) {
    if (nestsTooDeep(line)) return refuse(`The message nests more than ${MAX_DEPTH} deep.`);
    if (openCalls >= MAX_OPEN_CALLS) return refuse('Too many open calls. Wait for some answers first.');
    openCalls++;
    try {
      const response = await rpc.receiveJSON(line, connection);
      if (response) connection.send(response);
    } catch {
      refuse('The message is not a JSON-RPC 2.0 request.');
    }
    openCalls--;
    endIfAnswered();
  }

  const lines = new LineSplitter(answer, () => refuse('The message is over 16 MB. Send less at once.'));
  socket.on('data', (chunk) => lines.push(chunk));
  socket.once('end', () => {
    // An empty write fails if the client has gone altogether, and not merely finished sending.
    if (openCalls > 0) socket.write('');
    endIfAnswered();
  });
}
