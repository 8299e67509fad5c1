import { once } from 'node:events';
import { createServer } from 'node:http';
import { setImmediate as tick } from 'node:timers/promises';
import { onTestFinished } from 'vitest';

/** An HTTP server on loopback. `handle(request, response)` gets the request with its `raw` text and parsed `body`. */
export async function serve(handle, server = createServer({ noDelay: true }), host = '127.0.0.1') {
  const requests = [];
  server.on('request', async (incoming, response) => {
    const raw = Buffer.concat(await incoming.toArray().catch(() => [])).toString();
    const { url, method, headers, socket } = incoming;
    const request = { url, method, headers, socket, raw, body: raw ? JSON.parse(raw) : undefined };
    requests.push(request);
    await handle(request, response);
  });
  await once(server.listen(0, host), 'listening');
  const { port } = server.address();
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { server, port, url: `http://${host}:${port}`, requests, close };
}

/** As `serve`, and closed when the test ends. */
export async function useServer(handle, server, host) {
  const served = await serve(handle, server, host);
  onTestFinished(served.close);
  return served;
}

export const sendJson = (response, status, body, headers = {}) =>
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

/** Ends the response with `bytes`, in pieces of these sizes over and over. */
export async function sendCut(response, bytes, sizes = [Infinity]) {
  for (let at = 0, piece = 0; at < bytes.length; piece++) {
    const end = at + sizes[piece % sizes.length];
    response.write(bytes.subarray(at, end));
    at = end;
    await tick();
  }
  response.end();
}
