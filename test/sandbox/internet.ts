import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/**
 * A caller's proxy that plays every host itself. `respond` gets the URL and the response. `seen` lists what reached it.
 * A CONNECT is answered with one line, in place of TLS.
 */
export async function useInternet(respond = (url, response) => response.end(`hello from ${url.host}\n`)) {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    respond(new URL(request.url, `http://${request.headers.host}`), response, request);
  }).on('connect', (request, socket) => {
    seen.push(request.url);
    socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
    socket.once('data', () => socket.end(`HTTP/1.0 200 OK\r\n\r\ntunnel to ${request.url}\n`));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const proxy = `http://127.0.0.1:${port}`;
  return { seen, port, env: { HTTP_PROXY: proxy, HTTPS_PROXY: proxy } };
}

export const redirect = (response, location) => response.writeHead(302, { location }).end();

/** Plays a person who answers every request with the `agt` arguments that `decide` gives. Returns the requests so far. */
export async function answering(agt, decide = () => ['approve']) {
  const asked = [];
  const daemon = await agt.connect();
  daemon.on('request.opened', async ({ request }) => {
    asked.push(request);
    const [verb, ...rest] = await decide(request);
    if (verb) await agt.run([verb, request.id, ...rest]);
  });
  await daemon.call('conversation.watch', {});
  return asked;
}

export const hostsOf = (requests) => requests.map(({ input }) => `${input.host}:${input.port}`);
