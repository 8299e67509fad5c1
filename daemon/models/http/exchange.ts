import type { ClientRequest, IncomingMessage, RequestOptions } from 'node:http';
import { ReadableStream as WebStream } from 'node:stream/web';
import type { Environment } from '../../../base/environment.ts';
import { systemCode } from '../../../base/errors.ts';
import { yieldIfDue } from '../../../base/yield.ts';
import { version } from '../../../protocol/version.ts';
import type { Api } from '../../config/schema.ts';
import { abbreviateMedia } from '../attachments/media.ts';
import { type Key, secretsIn } from '../credentials.ts';
import type { Provider } from '../provider.ts';
import { finishBody } from './body.ts';
import { Recording } from './recording.ts';
import { type Route, routeTo } from './route.ts';

/** A provider, with one caller's key and environment. */
export interface Connection {
  provider: Provider;
  key: Key | undefined;
  env: Environment;
  /** The model's `extra_body`, which is laid over every request. */
  extraBody?: Record<string, unknown>;
}

const bearer = (key: string) => ({ authorization: `Bearer ${key}` });

const keyHeaders: Record<Api, (key: string) => Record<string, string>> = {
  chat: bearer,
  responses: bearer,
  ollama: bearer,
  messages: (key) => ({ 'x-api-key': key }),
  gemini: (key) => ({ 'x-goog-api-key': key }),
};

/**
 * One HTTP request to a provider. Its `fetch` is what the SDKs are given, in place of Node's, which costs far more
 * memory and time. It sets every header itself, so no SDK holds a key or adds one from the daemon's environment.
 */
export class HttpExchange {
  readonly recording: Recording;
  #request: ClientRequest | undefined;
  #stallTimer: NodeJS.Timeout | undefined;
  /** Rejects `#open` directly, because a request that is waiting for a proxy's tunnel emits no error when destroyed. */
  #rejectOpen: (error: Error) => void = () => {};

  constructor(
    private readonly connection: Connection,
    private readonly signal: AbortSignal,
    private readonly onSend?: (recording: Recording) => void,
  ) {
    this.recording = new Recording([connection.key?.value ?? '', ...secretsIn(connection.provider.headers)]);
  }

  /** Rejects unless the status is 2xx. The recording then holds the whole response. */
  readonly fetch = async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const body = await this.send(String(input), typeof init?.body === 'string' ? init.body : undefined);
    const headers = { 'content-type': this.recording.headers['content-type'] ?? '' };
    return new Response(WebStream.from(body) as ReadableStream, { headers });
  };

  /** POSTs `json`, or GETs without it. Yields the response's body. */
  async send(address: string, json?: string): Promise<AsyncIterable<Buffer>> {
    const { provider, key, env, extraBody } = this.connection;
    const url = new URL(address);
    if (provider.query) url.search += `${url.search && '&'}${provider.query}`;
    await yieldIfDue();
    const body = json && finishBody(json, extraBody);
    const headers = {
      'user-agent': `agt/${version}`,
      accept: 'application/json, text/event-stream',
      ...(body && { 'content-type': 'application/json' }),
      ...(provider.api === 'messages' && { 'anthropic-version': '2023-06-01' }),
      ...(key && (provider.keyIsBearer ? bearer : keyHeaders[provider.api])(key.value)),
      ...provider.headers,
    };
    Object.assign(this.recording, { url: address, request: abbreviateMedia(body ?? '') });
    this.onSend?.(this.recording);
    try {
      const route = await routeTo(url, env);
      await yieldIfDue();
      this.signal.throwIfAborted();
      this.signal.addEventListener('abort', this.#abort);
      const silence = () => this.#fail(new Error(`nothing arrived for ${provider.stallSeconds} s`));
      this.#stallTimer = setTimeout(silence, provider.stallSeconds * 1000);
      const response = await this.#open(route, url, { method: body ? 'POST' : 'GET', headers }, body);
      const { statusCode: status = 0 } = response;
      Object.assign(this.recording, { status, headers: response.headers });
      if (status < 300) return this.#read(response);
      for await (const _ of this.#read(response));
    } catch (error) {
      this.#recordFault(error);
      throw error;
    }
    throw new Error(`HTTP ${this.recording.status}`);
  }

  /** Must follow every `send`. A connection whose response was read to its end stays open for the next request. */
  close(): void {
    clearTimeout(this.#stallTimer);
    this.signal.removeEventListener('abort', this.#abort);
    this.#request?.destroy();
  }

  #open(route: Route, url: URL, options: RequestOptions, body: string | undefined): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const request = route(url, options);
      this.#request = request;
      this.#rejectOpen = reject;
      request.on('response', resolve).on('error', (error) => {
        // A server may close a kept connection just as it is reused.
        const wasStale = request.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(systemCode(error) ?? '');
        const isWanted = this.recording.status === undefined && !this.recording.fault;
        if (wasStale && isWanted) resolve(this.#open(route, url, options, body));
        else reject(error);
      });
      request.end(body);
    });
  }

  async *#read(response: IncomingMessage): AsyncGenerator<Buffer> {
    try {
      for await (const chunk of response) {
        this.#stallTimer?.refresh();
        this.recording.add(chunk);
        if (this.recording.isEndless) throw new Error('the response does not end');
        yield chunk;
        await yieldIfDue();
      }
      this.#request = undefined;
      if (this.recording.fault) throw this.recording.fault;
    } catch (error) {
      this.#recordFault(error);
      throw error;
    }
  }

  readonly #abort = () => this.#fail(new Error('the request was cancelled'));

  #fail(error: Error): void {
    this.#recordFault(error);
    this.#rejectOpen(error);
    this.#request?.destroy(error);
  }

  #recordFault(error: unknown): void {
    if (error instanceof Error) this.recording.fault ??= error;
  }
}
