import type { RequestInfo } from '../../protocol/shapes/request.ts';
import { outline } from './outline.ts';

/** What a request asks for, and the arguments that this leaves out. Nothing in it is safe to print yet. */
export interface Subject {
  form: 'none' | 'diff' | 'command' | 'keys' | 'host' | 'arguments';
  text: string;
  facts: [label: string, text: string][];
}

export function subjectOf({ kind, effect, input, diff }: RequestInfo): Subject {
  const made = (form: Subject['form'], text: string, rest = {}): Subject => ({
    form,
    text,
    facts: Object.entries(rest).map(([label, value]) => [label, outline(value).join(' ')]),
  });
  if (kind === 'secret') return made('none', '');
  if (diff) return made('diff', diff, { path: input.path });
  // The request's own reason says that a command leaves the sandbox, and why.
  const { command, input: keys, sandbox: _sandbox, reason: _reason, ...rest } = input;
  if (effect === 'command' && typeof command === 'string') return made('command', command.replace(/\n$/, ''), rest);
  if (effect === 'keys' && typeof keys === 'string') return made('keys', keys, rest);
  if (effect === 'network' && 'host' in input)
    return made('host', [`${input.host}:${input.port}`, input.also ?? []].flat().join('\n'));
  return effect === 'read' || effect === 'none'
    ? made('none', '', input)
    : made('arguments', outline(input).join('\n'));
}
