// Turns entries into what an editor shows.
import { resolve } from 'node:path';
import type { SessionUpdate, ToolCall, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import { parsePatch } from 'diff';
import { attempt } from '../../base/errors.ts';
import { isFailure } from '../../protocol/results.ts';
import type { Effect, Entry } from '../../protocol/shapes/entry.ts';

const kinds: Partial<Record<Effect, ToolKind>> = {
  read: 'read',
  edit: 'edit',
  command: 'execute',
  keys: 'execute',
  network: 'fetch',
};

export const chunk = (
  sessionUpdate: `${'user_message' | 'agent_message' | 'agent_thought'}_chunk`,
  text: string,
): SessionUpdate[] => (text ? [{ sessionUpdate, content: { type: 'text', text } }] : []);

/** Each hunk is a change of its own, since the transcript does not have whole files. */
export function diffContent(diff: string, workspace: string): ToolCallContent[] {
  return (attempt(() => parsePatch(diff)) ?? []).flatMap(({ oldFileName, newFileName = '', hunks }) =>
    hunks.map(({ lines }): ToolCallContent => {
      const side = (sign: string) =>
        lines.flatMap((line) => (line[0] === ' ' || line[0] === sign ? `${line.slice(1)}\n` : [])).join('');
      const path = resolve(workspace, newFileName.replace(/^b\//, ''));
      return { type: 'diff', path, oldText: oldFileName === '/dev/null' ? null : side('-'), newText: side('+') };
    }),
  );
}

export function callOf(
  toolCallId: string,
  { name, effect, input }: { name: string; effect?: Effect; input: Record<string, unknown> },
  text: string,
  workspace: string,
): ToolCall {
  return {
    toolCallId,
    title: effect === 'command' ? text : `${name} ${text}`.trim(),
    kind: (effect && kinds[effect]) ?? 'other',
    rawInput: input,
    locations: typeof input.path === 'string' ? [{ path: resolve(workspace, input.path) }] : [],
  };
}

/** A fence that no output can close, as editors read this as Markdown. */
function fenced(text: string): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), 3));
  return `${fence}\n${text}\n${fence}`;
}

export function updatesOf(entry: Entry, workspace: string): SessionUpdate[] {
  switch (entry.type) {
    case 'user':
      return chunk('user_message_chunk', entry.text);
    case 'assistant':
      return [...chunk('agent_thought_chunk', entry.reasoning ?? ''), ...chunk('agent_message_chunk', entry.text)];
    case 'tool_call':
      return [
        {
          sessionUpdate: 'tool_call',
          status: 'in_progress',
          ...callOf(String(entry.id), entry, entry.text, workspace),
        },
      ];
    case 'tool_result': {
      const diffs = diffContent(entry.diff ?? '', workspace);
      const content =
        diffs.length > 0 ? diffs : [{ type: 'content', content: { type: 'text', text: fenced(entry.text) } } as const];
      return [
        {
          sessionUpdate: 'tool_call_update',
          toolCallId: String(entry.call),
          status: isFailure(entry) ? 'failed' : 'completed',
          content,
        },
      ];
    }
    case 'notice':
      return entry.level === 'info' || entry.kind === 'ending'
        ? []
        : chunk('agent_thought_chunk', `\n\nagt: ${entry.text}\n\n`);
    default:
      return [];
  }
}
