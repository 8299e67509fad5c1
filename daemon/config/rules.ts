// How a rule is written: as the first words of a command, or as in Claude Code. `policy/rules/` matches them.

import { messageOf } from '../../base/errors.ts';
import { nearest } from '../../base/nearest.ts';

export const decisions = ['deny', 'ask', 'allow'] as const;
export type RuleDecision = (typeof decisions)[number];

/** `tool` is one of Claude Code's names, and may have wildcards. */
export type Rule = { text: string; tool: string } & (
  | { kind: 'tool' }
  | { kind: 'command'; pattern: string; form: 'prefix' | 'exact' | 'wildcard' }
  // As in a .gitignore. `except` has the later rules of its list that begin with `!`.
  | { kind: 'path'; pattern: string; except: string[] }
  | { kind: 'domain'; pattern: string }
  | { kind: 'argument'; key: string; pattern: string }
);
export type RuleOf<Kind extends Rule['kind']> = Extract<Rule, { kind: Kind }>;

/** A rule that can match nothing. The message is phrased to follow the rule. */
export class BadRule extends Error {
  constructor(
    message: string,
    /** The tool that it was meant for, if that is known. */
    readonly tool?: string,
  ) {
    super(message);
  }
}

/** A sound rule about something that agt does not have. */
export class ForeignRule extends BadRule {}

/** The tools that a rule can name, with their other names. */
const tools: Record<string, string[]> = {
  Bash: [],
  Read: ['read_file'],
  Edit: ['edit_file', 'MultiEdit'],
  Write: ['write_file'],
  WebFetch: ['web_fetch'],
  Agent: ['Task'],
  Skill: [],
};
/** agt searches with its shell, so a path in a rule for one of these is one that may not be read. */
const searchTools = ['Grep', 'Glob', 'LS'];
const foreignTool =
  /^(Grep|Glob|LS|LSP|Monitor|PowerShell|SlashCommand|WebSearch|(Notebook|Todo|Task|Cron|Enter|Exit|Ask|Kill|Bash|Send|Tool|List|Read)[A-Z]\w+)$/;

/** Throws `BadRule`. A hook's condition is read as a `deny` rule is. */
export function parseRule(written: string, decision: RuleDecision): Rule {
  // A rule that was copied from a web page may have no-break spaces.
  const text = written.replace(/[\u00a0\u202f]/g, ' ').trim();
  const [, name, specifier] = /^([\w*.-]+) ?\((.*)\)$/s.exec(text) ?? [];
  const rule = name ? withSpecifier(text, name, specifier?.trim().replace(/\\([()])/g, '$1') ?? '') : bare(text);
  if (decision !== 'allow') return rule;
  if (rule.tool.includes('*') && !/^mcp__[^*]+__/.test(rule.tool))
    throw new BadRule('would allow tools that it does not name');
  if (rule.kind === 'command' && isCompound(rule.pattern) && rule.form !== 'exact')
    throw new BadRule('is more than the first words of one command, such as "npm test"');
  return rule;
}

/** Why a rule can match nothing, phrased to follow it. */
export function faultOf(written: string, decision: RuleDecision): string | undefined {
  try {
    return void parseRule(written, decision);
  } catch (error) {
    return messageOf(error);
  }
}

/** Gives each rule about paths the exceptions that follow it in its list, which are no rules by themselves. */
export function withExceptions<R extends Rule>(rules: R[]): R[] {
  return rules.flatMap((rule, at) => {
    if (rule.kind !== 'path') return rule;
    const except = rules
      .slice(at)
      .flatMap((later) => (later.kind === 'path' && later.tool === rule.tool ? later.pattern : []))
      .filter((pattern) => pattern.startsWith('!'));
    return rule.pattern.startsWith('!') ? [] : { ...rule, except };
  });
}

/** Whether a pattern has a pipe, a redirection or the like outside its quotes. */
export const isCompound = (pattern: string): boolean => /[;&|<>()`\n]/.test(withoutQuoted(pattern));

const withoutQuoted = (pattern: string) => pattern.replace(/\\.|'[^']*'|"(\\.|[^"\\])*"/gs, '_');

function toolNamed(name: string, isSame = (a: string, b: string) => a === b): string | undefined {
  return Object.keys(tools).find((tool) => [tool, ...(tools[tool] ?? [])].some((each) => isSame(each, name)));
}
const toolInAnyCase = (name: string) => toolNamed(name, (a, b) => a.toLowerCase() === b.toLowerCase());

function bare(text: string): Rule {
  const tool = toolNamed(text) ?? (/^(mcp__[\w*.-]+|\*|[A-Z*][A-Za-z]*\*)$/.test(text) ? text : undefined);
  if (tool) return wholeTool(text, tool);
  if (foreignTool.test(text)) throw new ForeignRule('names a tool that agt does not have');
  const [, opened] = /^(\w+)\(/.exec(text) ?? [];
  if (opened) throw new BadRule('does not end with a closing bracket', toolInAnyCase(opened));
  return command(text, text, 'prefix');
}

const wholeTool = (text: string, tool: string): Rule =>
  tool === 'Skill' ? withSpecifier(text, tool, '*') : { text, tool, kind: 'tool' };

function withSpecifier(text: string, name: string, specifier: string): Rule {
  const tool = name.startsWith('mcp__') ? name : searchTools.includes(name) ? 'Read' : toolInAnyCase(name);
  if (!tool) {
    if (foreignTool.test(name)) throw new ForeignRule('names a tool that agt does not have');
    const known = Object.keys(tools).map((each) => each.toLowerCase());
    const guess = toolInAnyCase(nearest(name, known) ?? '');
    throw new BadRule(`names no tool${guess ? `, and may be meant for ${guess}` : ''}`, guess);
  }
  if (tool === 'Skill') {
    // The model uses a skill by reading its file.
    const pattern = `//**/skills/**/${specifier.replace(/[: ]\*$/, '') || '*'}/SKILL.md`;
    return { text, tool: 'Read', kind: 'path', pattern, except: [] };
  }
  if (specifier === '' || specifier === '*') return searchTools.includes(name) ? bare(name) : wholeTool(text, tool);
  const [, key = '', value = ''] = /^(\w+) ?: ?(.+)$/s.exec(specifier) ?? [];
  const argument: Rule = { text, tool, kind: 'argument', key, pattern: value };
  switch (tool) {
    case 'Bash': {
      const isArgument = /^(timeout:\d|(run_in_background|dangerouslyDisableSandbox):)/.test(specifier);
      return isArgument ? argument : command(text, specifier, 'exact');
    }
    case 'Read':
    case 'Edit':
    case 'Write':
      return { text, tool, kind: 'path', pattern: specifier, except: [] };
    case 'WebFetch':
      if (key === 'domain' && /^[^\s/:@]+$/.test(value))
        return { text, tool, kind: 'domain', pattern: value.toLowerCase().replace(/\.$/, '') };
      throw new BadRule('must name a host alone, as WebFetch(domain:example.com) does', tool);
    case 'Agent':
      return key === 'model'
        ? { ...argument, pattern: `*${value}*` }
        : { ...argument, key: 'subagent_type', pattern: specifier };
    default:
      if (key) return argument;
      throw new BadRule('must name a tool alone, or with an argument as NAME:VALUE', tool);
  }
}

/** `plain` is the form of a pattern without a wildcard. */
function command(text: string, given: string, plain: 'prefix' | 'exact'): Rule {
  if (/^$|^#/.test(given)) throw new BadRule('names no command', 'Bash');
  if (/^\^|^\S+\.\*/.test(given)) throw new BadRule('is a regular expression, where only * is a wildcard', 'Bash');
  const isWild = (pattern: string) => (plain === 'prefix' ? pattern.replace(/'[^']*'/g, '') : pattern).includes('*');
  const rule = { text, tool: 'Bash', kind: 'command' } as const;
  const start = given.replace(/(?<=\S)(:| +)\*$/, '');
  if (isWild(start)) return { ...rule, pattern: start === given ? given : `${start} *`, form: 'wildcard' };
  return { ...rule, pattern: start, form: start === given ? plain : 'prefix' };
}
