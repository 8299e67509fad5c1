import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { clipMiddle } from '../../base/clip.ts';
import { MAX_RESULT } from '../../protocol/limits.ts';

/** A result as text. What is not text is named in its place. */
export function textOf({ content, structuredContent }: CallToolResult): string {
  const parts = content.map(blockText);
  // Servers are asked to repeat structured content as text, and most do.
  if (structuredContent !== undefined && !content.some(({ type }) => type === 'text'))
    parts.push(JSON.stringify(structuredContent));
  return parts.join('\n') || '[no output]';
}

function blockText(block: ContentBlock): string {
  switch (block.type) {
    case 'text':
      return block.text;
    case 'resource_link':
      return `[link to ${block.name}: ${block.uri}]`;
    case 'resource': {
      const { resource } = block;
      return 'text' in resource ? `[${resource.uri}]\n${resource.text}` : notShown(resource.uri, resource.blob);
    }
    default:
      return notShown(block.mimeType, block.data);
  }
}

const notShown = (what: string, base64: string) => `[${what}, ${Buffer.byteLength(base64, 'base64')} bytes, not shown]`;

/** The head and the tail. */
export function clip(text: string): string {
  if (text.length <= MAX_RESULT) return text;
  const note = (count: number) => `${count} characters left out. Ask for less at once`;
  return clipMiddle(text, MAX_RESULT - `\n[${note(text.length)}]\n`.length, note);
}
