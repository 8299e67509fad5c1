// Reads what an agent says of its calls in agt's own terms.
import { relative } from 'node:path';
import type { ToolCallUpdate, ToolKind } from '@agentclientprotocol/sdk/unstable';
import { quote } from '../../base/shell-quote.ts';
import type { Effect } from '../../protocol/shapes/entry.ts';
import { isWithin } from '../../system/paths.ts';
import type { Action } from '../core/action.ts';
import { unifiedDiff } from '../tools/files/diff.ts';
import { fieldsOf } from './settings.ts';

/** All its updates so far, each laid over the last. */
export type Reported = ToolCallUpdate & { output: string };

const effects: Partial<Record<ToolKind, Effect>> = {
  read: 'read',
  search: 'none',
  think: 'none',
  fetch: 'network',
  edit: 'edit',
  delete: 'edit',
  move: 'edit',
};

export function merge(known: Reported | undefined, update: ToolCallUpdate): Reported {
  const given = Object.entries(update).filter(
    ([, value]) => value != null && !(Array.isArray(value) && value.length === 0),
  );
  const merged = { ...known, ...Object.fromEntries(given), toolCallId: update.toolCallId };
  // An agent's last update often puts its output where the diff was.
  const diffs = update.content?.some(({ type }) => type === 'diff') || !update.content?.length ? [] : diffsOf(known);
  // Codex sends a command's output so.
  const { data = '' } = fieldsOf(update._meta?.terminal_output_delta);
  return { ...merged, content: [...diffs, ...(merged.content ?? [])], output: (known?.output ?? '') + String(data) };
}

const diffsOf = (call: Reported | undefined) => call?.content?.filter((part) => part.type === 'diff') ?? [];

const pathsOf = (call: Reported): string[] => [
  ...new Set([...diffsOf(call), ...(call.locations ?? [])].map(({ path }) => path)),
];

function commandOf({ kind, rawInput, title }: Reported): string | undefined {
  if (kind !== 'execute') return undefined;
  // Gemini gives only a title.
  const { command = rawInput === undefined ? title : undefined } = fieldsOf(rawInput);
  if (!Array.isArray(command)) return typeof command === 'string' ? command : undefined;
  const [, flag, script, ...more] = command.map(String);
  return /^-l?c$/.test(flag ?? '') && more.length === 0 ? script : command.map((word) => quote(String(word))).join(' ');
}

/** Whether it is a call of one of these tools of agt's. Each agent spells that in its own way. */
export function callsAgt({ kind, rawInput, name, title, toolCallId }: Reported, tools: string[]): boolean {
  const { server, tool, command } = fieldsOf(rawInput);
  if (kind === 'execute') return server === 'agt' && command === undefined && tools.includes(String(tool));
  const isCalled = (each: string) =>
    [name, title].some((said) => said === `mcp__agt__${each}` || said === `agt_${each}`) ||
    toolCallId.startsWith(`mcp_agt_${each}`);
  return tools.some(isCalled);
}

const shortened = (workspace: string, path: string) => (isWithin(workspace, path) && relative(workspace, path)) || path;

export function describeCall(
  call: Reported,
  workspace: string,
): { name: string; effect: Effect; text: string; input: Record<string, unknown> } {
  const command = commandOf(call);
  if (command !== undefined) return { name: 'bash', effect: 'command', text: command, input: { command } };
  const kind = call.kind ?? 'other';
  const effect = effects[kind] ?? 'external';
  const paths =
    effect === 'read' || effect === 'edit'
      ? pathsOf(call)
          .map((path) => shortened(workspace, path))
          .join(', ')
      : '';
  const text = paths || call.title || '';
  return {
    // Rules about a domain know a fetch by the name of agt's own tool.
    name: effect === 'external' ? (call.name ?? 'tool') : kind.replace('fetch', 'web_fetch'),
    effect,
    text,
    input: paths ? { path: paths } : { title: text, ...fieldsOf(call.rawInput) },
  };
}

export async function diffOf(call: Reported, workspace: string): Promise<string> {
  const diffs = diffsOf(call).map(({ path, oldText, newText }) => {
    const ended = (text: string) => (text && !text.endsWith('\n') ? `${text}\n` : text);
    return unifiedDiff(shortened(workspace, path), oldText == null ? undefined : ended(oldText), ended(newText));
  });
  return (await Promise.all(diffs)).join('');
}

export function outputOf({ content, output, rawOutput }: Reported): string {
  const texts =
    content?.flatMap((part) => (part.type === 'content' && part.content.type === 'text' ? part.content.text : [])) ??
    [];
  const text = output || texts.join('\n') || (typeof rawOutput === 'string' ? rawOutput : '');
  return /^```\w*\n(.*)\n```$/s.exec(text.trim())?.[1] ?? text;
}

/** What the policy judges, when the agent asks. */
export async function actionOf(
  call: Reported,
  { cwd, ...where }: { cwd: string; path: string; sandboxed: boolean },
): Promise<Action> {
  const command = commandOf(call);
  const own = fieldsOf(call.rawInput).cwd;
  if (command !== undefined)
    return { kind: 'command', command, cwd: typeof own === 'string' ? own : cwd, ...where, unredacted: true };
  const [path, ...others] = pathsOf(call);
  const effect = effects[call.kind ?? 'other'];
  if (path && effect === 'edit')
    return {
      kind: 'write',
      path,
      others,
      diff: await diffOf(call, cwd),
      before: diffsOf(call)[0]?.oldText === null ? null : '',
    };
  if (path && effect === 'read' && others.length === 0) return { kind: 'read', path, unredacted: true };
  return { kind: 'unexamined', what: call.title ?? 'a tool', sandboxed: where.sandboxed };
}
