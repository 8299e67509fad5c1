import { unescape as percentDecode } from 'node:querystring';
import { isLoopback } from '../config/hosts.ts';
import type { Api } from '../config/schema.ts';

const openaiEndpoint = /\/(chat\/completions|responses|models)$/i;

/** The part of an endpoint's path that the API's client adds by itself. */
const addedByClient: Record<Api, RegExp> = {
  chat: openaiEndpoint,
  responses: openaiEndpoint,
  messages: /\/v1(\/messages)?$/i,
  gemini: /\/v1(beta)?(\/models(\/.*)?)?$|(?<=\/publishers\/[^/]+)\/models(\/.*)?$/i,
  ollama: /\/(api(\/chat|\/generate)?|v1(\/chat\/completions)?)$/i,
};

const OLLAMA_PORT = '11434';

/** Reads a base URL as people write it: without a scheme, with a trailing slash, or with the endpoint's whole path. */
export function readBaseUrl(written: string, api: Api): { baseUrl: string; query: string; login: string } | undefined {
  const hasScheme = written.includes('://');
  const text = hasScheme ? written : `http://${written.replace(/^:(?=\d)/, '127.0.0.1:')}`;
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  if (!/^https?:$/.test(url.protocol)) return undefined;
  // OLLAMA_HOST also tells the server where to listen.
  if (url.hostname === '0.0.0.0') url.hostname = '127.0.0.1';
  if (!hasScheme && !url.port && !/:80(\/|$)/.test(written)) {
    if (api === 'ollama') url.port = OLLAMA_PORT;
    else if (!isLoopback(url.hostname)) url.protocol = 'https:';
  }
  if (!hasScheme && url.port === '443') url.protocol = 'https:';
  url.searchParams.delete('alt');
  return {
    baseUrl: url.origin + url.pathname.replace(/\/+$/, '').replace(addedByClient[api], ''),
    query: url.search.slice(1),
    login: url.username && Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString('base64'),
  };
}
