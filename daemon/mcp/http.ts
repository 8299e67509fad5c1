import { setTimeout as sleep } from 'node:timers/promises';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { type Channel, GRACE_MS, MAX_MESSAGE_BYTES, TOO_LARGE } from './channel.ts';
import type { HttpSettings } from './settings.ts';

/** A session with a server over streamable HTTP. */
export function httpChannel({ url, headers }: HttpSettings): Channel {
  let failure: string | undefined;
  const onFlood = () => {
    failure = TOO_LARGE;
    void transport.close();
  };
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers },
    fetch: async (input, init) => bounded(await fetch(input, init), onFlood),
  });
  return {
    transport,
    failure: () => failure,
    async end() {
      await Promise.race([transport.terminateSession().catch(() => {}), sleep(GRACE_MS, undefined, { ref: false })]);
      await transport.close();
    },
  };
}

function bounded(response: Response, onFlood: () => void): Response {
  if (!response.body) return response;
  let bytes = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bytes <= MAX_MESSAGE_BYTES) return stream.enqueue(chunk);
      onFlood();
      stream.terminate();
    },
  });
  return new Response(response.body.pipeThrough(meter), response);
}
