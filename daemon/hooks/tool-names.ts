// agt's tools under the names and fields that hooks and definitions made for Claude Code expect.

import { resolve } from 'node:path';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import type { Scope } from '../core/scope.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { type Arguments, rename } from '../tools/arguments.ts';

/** Each tool's names, the one that a hook is given first, and its fields. */
const counterparts: Record<string, { names: string[]; fields?: Record<string, string> }> = {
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

type Call = Pick<EntryOf<'tool_call'>, 'name' | 'effect' | 'input'>;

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

/** A hook's `updatedInput`, laid over the call, in terms that the toolbox reads. */
export function fromClaudes(call: Call, scope: Scope, updated: Arguments): Arguments {
  if (call.effect === 'external') return updated;
  const fields = Object.entries(counterparts[call.name]?.fields ?? {}).map(([ours, theirs]) => [ours, [theirs]]);
  const input = rename({ ...asClaudes(call, scope).input, ...updated }, [], Object.fromEntries(fields));
  return call.name === 'bash' && input.timeout ? { ...input, timeout: Number(input.timeout) / 1000 } : input;
}

/** Those of `tools` that a definition means by a name such as `Edit`, `Bash(git:*)` or `mcp__docs`. */
export function toolsMeantBy(written: string, tools: string[]): string[] {
  const name = written.replace(/\(.*/s, '');
  if (name === '*') return tools;
  const outside = /^mcp__(.+?)(__\*)?$/.exec(name)?.[1];
  if (outside)
    return tools.some((tool) => `${outside}__`.startsWith(`${tool}__`))
      ? [outside]
      : tools.filter((tool) => tool.startsWith(`${outside}__`));
  const isMeant = (tool: string) =>
    [tool, ...(counterparts[tool]?.names ?? [])].some((each) => each.toLowerCase() === name.toLowerCase());
  return tools.filter((tool) => isMeant(tool) || (/^bash$/i.test(name) && tool.includes('terminal')));
}
