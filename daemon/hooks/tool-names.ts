// From Claude Code's names and fields back to agt's.

import type { Scope } from '../core/scope.ts';
import { asClaudes, type Call, counterparts } from '../policy/rules/claude-call.ts';
import { type Arguments, rename } from '../tools/arguments.ts';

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
