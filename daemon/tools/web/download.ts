import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import type { Environment } from '../../../base/environment.ts';
import { AgtError, messageOf } from '../../../base/errors.ts';
import { routeTo } from '../../models/http/route.ts';
import type { HostRoute } from '../../sandbox/proxy.ts';

const MAX_REDIRECTS = 10;
/** After decompression. The longest pages of specifications are about this size. */
const MAX_BYTES = 5_000_000;
/** For all requests together, not counting the time that a person takes to answer. */
const MAX_SECONDS = 30;

const headers = {
  accept: 'text/markdown, text/html;q=0.9, text/*;q=0.8, */*;q=0.5',
  'accept-encoding': 'gzip, br',
  'user-agent': 'agt',
};
const decompressors = new Map<string | undefined, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

export interface Download {
  /** After redirects. */
  url: URL;
  status: number;
  type: string;
  bytes: Uint8Array;
  isCut: boolean;
}

/** GETs a URL. `admit` is awaited for it and for each redirect, before anything is sent. */
export async function download(
  first: URL,
  env: Environment,
  admit: (url: URL) => Promise<HostRoute>,
  stopped: AbortSignal,
): Promise<Download> {
  let leftMs = MAX_SECONDS * 1000;
  for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    if (!/^https?:$/.test(url.protocol)) throw new AgtError(`Only http and https are fetched, and not ${url.href}.`);
    const route = await admit(url);
    const [began, timeout] = [performance.now(), AbortSignal.timeout(Math.max(0, Math.round(leftMs)))];
    const answer = await get(url, env, route, AbortSignal.any([stopped, timeout])).catch((error) => {
      stopped.throwIfAborted();
      const why = timeout.aborted ? `it took over ${MAX_SECONDS} s` : messageOf(error);
      throw new AgtError(`${url.href} could not be fetched: ${why}. Try it later, or another source.`);
    });
    if (!(answer instanceof URL)) return answer;
    leftMs -= performance.now() - began;
    url = answer;
  }
  throw new AgtError(`${first.href} redirects more than ${MAX_REDIRECTS} times. Try another source.`);
}

/** The answer, or where it redirects to. */
async function get(url: URL, env: Environment, { lookup }: HostRoute, signal: AbortSignal): Promise<Download | URL> {
  // A kept connection would skip the check of its address.
  const send = await routeTo(url, env, { keepAlive: false });
  const request = send(url, { headers, lookup, signal }).on('error', () => {});
  try {
    const [response] = (await once(request.end(), 'response')) as [IncomingMessage];
    const { statusCode: status = 0, headers: got } = response;
    if (status >= 300 && status < 400 && got.location) return new URL(got.location, url);
    const decompress = decompressors.get(got['content-encoding']);
    const body = decompress ? pipeline(response, decompress(), () => {}) : response;
    return { url, status, type: got['content-type'] ?? '', ...(await readBounded(body)) };
  } finally {
    request.destroy();
  }
}

async function readBounded(body: Readable): Promise<Pick<Download, 'bytes' | 'isCut'>> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_BYTES) break;
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, MAX_BYTES)), isCut: size > MAX_BYTES };
}
