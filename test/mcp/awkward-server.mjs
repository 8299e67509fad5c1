// An MCP server for what the reference server never does: pages, odd names, floods, hangs and crashes.
import { appendFileSync } from 'node:fs';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const text = (text) => ({ content: [{ type: 'text', text }] });
const tools = {
  pid: () => text(String(process.pid)),
  'files.read': () => text('dotted'),
  'files/read': () => text('slashed'),
  [`long${'g'.repeat(80)}`]: () => text('long'),
  flood: ({ size }) => text(`head ${'x'.repeat(size)} tail`),
  refuse: () => ({ ...text('no such page'), isError: true }),
  structured: () => ({ content: [], structuredContent: { answer: 42 } }),
  crash: () => process.stderr.write('out of cheese\n', () => process.exit(3)) && new Promise(() => {}),
  hang: (_, signal) =>
    new Promise(() => {
      appendFileSync('calls', 'began\n');
      signal.addEventListener('abort', () => appendFileSync('calls', 'cancelled\n'));
    }),
};

const server = new Server({ name: 'awkward', version: '1' }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
  const names = Object.keys(tools);
  const from = Number(params?.cursor ?? 0);
  const next = process.argv.includes('--endless') ? 0 : from + 2;
  return {
    tools: names.slice(from, from + 2).map((name) => ({ name, inputSchema: { type: 'object' } })),
    nextCursor: next < names.length ? String(next) : undefined,
  };
});
server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal }) =>
  tools[params.name](params.arguments, signal),
);
console.log('A banner, which is not JSON.');
await server.connect(new StdioServerTransport());
