import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { ReadableStream as WebStream } from 'node:stream/web';
import type { FetchLike } from '@modelcontextprotocol/client';
import type { Environment } from '../../base/environment.ts';
import { messageOf, systemCode } from '../../base/errors.ts';
import { version } from '../../protocol/version.ts';
import { proxyFor } from '../config/proxy.ts';
import { routeTo } from '../models/http/route.ts';
import { MAX_MESSAGE_BYTES, TOO_LARGE } from './channel.ts';

/** For each request to an authorization server. */
const AUTH_TIMEOUT_MS = 30_000;

/**
 * A `fetch` with the proxy and the certificates of the caller's environment, where Node's own has the daemon's.
 * It leaves redirects to the SDK, which follows them only within an origin.
 */
export function callersFetch(env: Environment, onFlood = () => {}): FetchLike {
  return async (address, { method, headers, body, signal } = {}) => {
    const url = new URL(address);
    // A kept connection can be closed just as it is reused, and a tool call is not safe to send again.
    const route = await routeTo(url, env, { keepAlive: false });
    const sent: Record<string, string> = { 'user-agent': `agt/${version}` };
    new Headers(headers).forEach((value, name) => {
      sent[name] = value;
    });
    signal?.throwIfAborted();
    const request = route(url, { method, headers: sent, signal: signal ?? undefined });
    // `once` has the signal too, because a request that waits for a proxy's tunnel emits no error when it is aborted.
    request.on('error', () => {}).end(body?.toString());
    const [incoming] = await once(request, 'response', { signal: signal ?? undefined }).catch((error) => {
      const proxy = proxyFor(url, env);
      // When every address of a host refuses, the error has a code and no message.
      const why = signal?.aborted ? `${url.host} did not answer` : messageOf(error) || systemCode(error);
      throw new Error(proxy ? `${why}, through the proxy ${proxy.host}` : why);
    });
    return responseOf(incoming, onFlood);
  };
}

/** The same with a time limit, for requests that no run's stop should cut off. */
export function authFetch(env: Environment): FetchLike {
  const fetch = callersFetch(env);
  return (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(AUTH_TIMEOUT_MS) });
}

function responseOf(incoming: IncomingMessage, onFlood: () => void): Response {
  const { statusCode: status = 0, headersDistinct } = incoming;
  const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(', ')]);
  const isEmpty = [204, 205, 304].includes(status);
  if (isEmpty) incoming.resume();
  const body = isEmpty ? null : (WebStream.from(bounded(incoming, onFlood)) as ReadableStream);
  return new Response(body, { status, headers: Object.fromEntries(headers) });
}

async function* bounded(incoming: IncomingMessage, onFlood: () => void): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of incoming) {
    bytes += chunk.length;
    if (bytes > MAX_MESSAGE_BYTES) {
      onFlood();
      throw new Error(TOO_LARGE);
    }
    yield chunk;
  }
}
