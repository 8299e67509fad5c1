// agt's tools under the names and fields that rules, hooks and definitions made for Claude Code expect.

import { resolve } from 'node:path';
import type { EntryOf } from '../../../protocol/shapes/entry.ts';
import { expandHome, homeOf } from '../../../system/home.ts';
import type { Scope } from '../../core/scope.ts';
import { shownWorkspace } from '../../sandbox/locate.ts';

type Arguments = Record<string, unknown>;

/** Each tool's names, the one that a hook is given first, and its fields. */
export const counterparts: Record<string, { names: string[]; fields?: Record<string, string> }> = {
  bash: { names: ['Bash'] },
  read_file: { names: ['Read'], fields: { path: 'file_path' } },
  write_file: { names: ['Write'], fields: { path: 'file_path' } },
  edit_file: {
    names: ['Edit', 'MultiEdit'],
    fields: { path: 'file_path', old: 'old_string', new: 'new_string', all: 'replace_all' },
  },
  web_fetch: { names: ['WebFetch'] },
  delegate: { names: ['Task', 'Agent'], fields: { task: 'prompt', agent: 'subagent_type' } },
};

export interface ClaudeCall {
  /** All that a matcher may name it by. The first is its `tool_name`. */
  names: string[];
  input: Arguments;
}

export type Call = Pick<EntryOf<'tool_call'>, 'name' | 'effect' | 'input'>;

export function asClaudes({ name, effect, input }: Call, scope: Scope): ClaudeCall {
  if (effect === 'external') return { names: [`mcp__${name}`, name], input };
  const { names = [], fields = {} } = counterparts[name] ?? {};
  const renamed = (given: object): Arguments =>
    Object.fromEntries(Object.entries(given).map(([key, value]) => [fields[key] ?? key, value]));
  const theirs = renamed(input);
  if (typeof theirs.file_path === 'string') {
    theirs.file_path = resolve(shownWorkspace(scope.conversation), expandHome(theirs.file_path, homeOf(scope)));
  }
  if (name === 'bash' && theirs.timeout) theirs.timeout = Number(theirs.timeout) * 1000;
  if (!Array.isArray(theirs.edits)) return { names: [...names, name], input: theirs };
  return {
    names: [...names.toReversed(), name],
    input: { ...theirs, edits: theirs.edits.map((edit) => renamed(Object(edit))) },
  };
}

/** Whether a hook's matcher takes any of these names. Plain words are whole names, in any case. Anything else is a regular expression. */
export function fitsMatcher(matcher: string, names: string[]): boolean {
  const words = /^[\w\s|,-]+$/.test(matcher) && matcher.split(/[|,]/).map((word) => word.trim().toLowerCase());
  return names.some((name) =>
    words ? words.includes(name.toLowerCase()) : matcher === '*' || new RegExp(matcher).test(name),
  );
}
