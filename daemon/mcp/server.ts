import { type CallToolResult, Client, ProtocolError, SdkError, SdkHttpError } from '@modelcontextprotocol/client';
import { messageOf } from '../../base/errors.ts';
import { delayOf, MAX_TIMER_MS } from '../../base/timers.ts';
import { version } from '../../protocol/version.ts';
import type { Channel, ChannelOpener } from './channel.ts';
import { type Listed, type Listing, listTools, setToolsAside } from './listing.ts';
import { SignInNeeded } from './oauth/sign-ins.ts';
import type { Settings } from './settings.ts';

/**
 * Default timeouts. The start one is short because a run's first model request waits for it. `timeout` in the config
 * replaces both.
 */
const START_SECONDS = 15;
const CALL_SECONDS = 120;

interface Link {
  client: Client;
  channel: Channel;
  /** Resolves once the server has said which revision it speaks. */
  connected: Promise<void>;
  triedDiscovery: boolean;
  ended?: Promise<void>;
}
type Request<T> = (client: Client, options: { signal: AbortSignal; timeout: number }) => Promise<T>;

/** One outside server. It is started, or started again, whenever it is needed. */
export class McpServer {
  #link: Link | undefined;
  /**
   * The handshake is tried first. A server that has dropped it says so at once, whereas many an older server exits or
   * hangs at any other first request.
   */
  #refusesHandshake = false;

  constructor(
    readonly name: string,
    readonly settings: Settings,
    public openChannel: ChannelOpener,
  ) {}

  async list(stopped: AbortSignal): Promise<Listing> {
    const wasLinked = this.#link !== undefined;
    try {
      return await this.#request(this.settings.timeout ?? START_SECONDS, stopped, listTools);
    } catch (error) {
      void this.close();
      // The server may have exited while it was idle, so reconnect and try again.
      if (wasLinked && !stopped.aborted) return this.list(stopped);
      throw error;
    }
  }

  async call(
    { name, inputSchema }: Listed,
    input: Record<string, unknown>,
    stopped: AbortSignal,
  ): Promise<CallToolResult> {
    // The SDK reads from the schema which arguments also go in headers. With no output schema, it refuses no result.
    const toolDefinition = { name, inputSchema: { ...inputSchema, type: 'object' as const } };
    const attempt = () =>
      this.#request(this.settings.timeout ?? CALL_SECONDS, stopped, (client, options) =>
        client.callTool({ name, arguments: input }, { ...options, toolDefinition }),
      );
    return attempt().catch((error: Error) => {
      // A 404 means that the server forgot the session and did not act, so retrying in a new one is safe.
      if (statusOf(error.cause) === 404) return attempt();
      throw error;
    });
  }

  async close(): Promise<void> {
    if (this.#link) await this.#end(this.#link);
  }

  /** Connects if need be, and makes a request, all within `seconds`. */
  async #request<T>(seconds: number, stopped: AbortSignal, request: Request<T>): Promise<T> {
    stopped.throwIfAborted();
    const link: Link = this.#link ?? (await this.openChannel().then((open): Link => this.#link ?? this.#open(open())));
    const giveUp = new AbortController();
    const abort = () => giveUp.abort();
    const timer = setTimeout(abort, delayOf(seconds));
    stopped.addEventListener('abort', abort);
    let connected = false;
    try {
      await Promise.race([link.connected, rejection(giveUp.signal)]);
      connected = true;
      // The SDK's own timeout must never fire before ours.
      return await request(link.client, { signal: giveUp.signal, timeout: MAX_TIMER_MS });
    } catch (thrown) {
      // The SDK wraps whatever fails while it asks for the revision.
      const error = (!connected && thrown instanceof SdkError && thrown.cause) || thrown;
      const ended = !(connected && spoilsOnlyRequest(error)) && this.#end(link);
      stopped.throwIfAborted();
      if (connected || link.triedDiscovery || !isRefusal(error)) {
        const why = giveUp.signal.aborted ? `it did not answer within ${seconds} s` : link.channel.failure();
        throw new Error(why ?? describe(error), { cause: error });
      }
      await ended;
    } finally {
      clearTimeout(timer);
      stopped.removeEventListener('abort', abort);
    }
    this.#refusesHandshake = true;
    return this.#request(seconds, stopped, request);
  }

  #open(channel: Channel): Link {
    const mode = this.#refusesHandshake ? 'auto' : 'legacy';
    // Without a logger, the SDK would write what servers say to the daemon's log, unredacted.
    const client = new Client({ name: 'agt', version }, { versionNegotiation: { mode }, logger: {} });
    const connected = client
      .connect(channel.transport, { timeout: MAX_TIMER_MS })
      .then(() => setToolsAside(channel.transport));
    const link = { client, channel, connected, triedDiscovery: this.#refusesHandshake };
    client.onclose = () => void this.#end(link);
    this.#link = link;
    return link;
  }

  /** Ends a link once, however many requests fail with it. */
  #end(link: Link): Promise<void> {
    if (this.#link === link) this.#link = undefined;
    link.ended ??= Promise.resolve().then(() => link.channel.end());
    return link.ended;
  }
}

const rejection = (signal: AbortSignal) =>
  new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

const statusOf = (error: unknown) => (error instanceof SdkHttpError ? error.status : undefined);

/** Whether the server answered that it does not take such a request. */
const isRefusal = (error: unknown) => error instanceof ProtocolError || [400, 404].includes(statusOf(error) ?? 0);

/** An error answer, a missing permission, a malformed result or a cancellation leaves the connection usable. */
const spoilsOnlyRequest = (error: unknown) =>
  error instanceof ProtocolError || error instanceof SignInNeeded || (error instanceof SdkError && !statusOf(error));

const describe = (error: unknown) =>
  statusOf(error) ? `HTTP ${statusOf(error)} (${messageOf(error)})` : messageOf(error);
