// The SDK makers' reference server.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createServer as createReference } from '@modelcontextprotocol/server-everything/dist/server/index.js';
import { onTestFinished } from 'vitest';

export const REFERENCE = createRequire(import.meta.url).resolve(
  '@modelcontextprotocol/server-everything/dist/index.js',
);

/** It, over streamable HTTP on loopback. Its own launcher would listen on every interface. */
export async function useHttpReference(token) {
  const sessions = new Map();
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`) return response.writeHead(401).end('Who are you?');
    const id = request.headers['mcp-session-id'];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    await (sessions.get(id) ?? (await openSession())).handleRequest(request, response);
  });

  async function openSession() {
    const reference = createReference();
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
      onsessionclosed: (id) => void sessions.delete(id),
    });
    onTestFinished(() => reference.cleanup(transport.sessionId));
    await reference.server.connect(transport);
    return transport;
  }

  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => void server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${server.address().port}/mcp`, sessions, close };
}
