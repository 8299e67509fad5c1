// Turns what an editor sends into agt's terms.
import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ContentBlock, McpServer } from '@agentclientprotocol/sdk';
import { attempt } from '../../base/errors.ts';
import type { FileSource } from '../../protocol/shapes/attachment.ts';
import type { RunOptions } from '../../protocol/shapes/conversation.ts';

const pathOf = (uri: string) => attempt(() => fileURLToPath(uri)) ?? uri;

export function messageIn(blocks: ContentBlock[]): { text: string; files?: FileSource[] } {
  const files: FileSource[] = [];
  const words = blocks.map((block) => {
    if (block.type === 'text') return block.text;
    if (block.type === 'resource_link') return pathOf(block.uri);
    if (block.type === 'image') files.push({ name: `image-${files.length + 1}`, data: block.data });
    if (block.type !== 'resource') return '';
    const { resource } = block;
    const data = 'text' in resource ? Buffer.from(resource.text).toString('base64') : resource.blob;
    if (data) files.push({ name: basename(pathOf(resource.uri)).slice(-255) || 'context', data });
    return pathOf(resource.uri);
  });
  return {
    text: words.filter(Boolean).join(' ') || 'See the attached file.',
    files: files.length > 0 ? files : undefined,
  };
}

export function serversIn(servers: McpServer[] = []): RunOptions['mcp'] {
  const table = (pairs: { name: string; value: string }[]) =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const entries = servers.map((server) => [
    server.name.replace(/[^\w.-]/g, '-'),
    'command' in server
      ? { command: [server.command, ...server.args], env: table(server.env) }
      : { url: server.url, headers: table(server.headers) },
  ]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
