import type { Template } from './commands.ts';

/** A stretch of a command's text, or a program whose output takes its place. */
export type Part = { text: string } | { command: string };

const splice = /(?<![^\s(])!`([^`\n]+)`|^```![ \t]*\n([\s\S]*?)\n```[ \t]*$/gm;
const placeholder =
  /\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$@|\$\{(\d+):-([^}]*)\}|\$\{(\d+)\}|\$(\d+)\b|\$\{(CLAUDE_\w+)\}/g;

/** Reads `/NAME ARGUMENTS`. */
export function invocationIn(message: string): { name: string; given: string } | undefined {
  const [, name, given = ''] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(message.trim()) ?? [];
  return name ? { name, given } : undefined;
}

/** Fills in a template. Its programs are found first, so that an argument can never become one, nor add to one. */
export function expand({ body, firstArgument }: Template, given: string, variables: Record<string, string>): Part[] {
  const words = (given.match(/"[^"]*"(?!\S)|'[^']*'(?!\S)|\S+/g) ?? []).map((word) =>
    word.replace(/^(["'])(.*)\1$/s, '$2'),
  );
  let isUsed = false;

  const fill = (text: string, inShell: boolean) =>
    text.replace(placeholder, (whole, index, withDefault, fallback, braced, bare, variable, offset: number) => {
      const put = (values: string[]) => (inShell ? forShell(values, text.slice(0, offset)) : values.join(' '));
      if (variable) return variables[variable] === undefined ? whole : put([variables[variable]]);
      if (whole === '$@' && firstArgument === 0) return whole;
      const number = withDefault ?? braced ?? bare;
      if (index === undefined && number === undefined) {
        isUsed = true;
        return inShell ? put(words) : given;
      }
      const word = words[index === undefined ? number - firstArgument : Number(index)];
      // Claude Code leaves one without an argument as it is, so that a price or awk's `$1` survives.
      if (word === undefined) return fallback ?? (firstArgument === 0 || number === '0' ? whole : '');
      isUsed = true;
      return put([word]);
    });

  const parts: Part[] = [];
  let end = 0;
  for (const { 0: whole, 1: inline, 2: fenced = '', index } of body.matchAll(splice)) {
    parts.push({ text: fill(body.slice(end, index), false) }, { command: fill(inline ?? fenced, true) });
    end = index + whole.length;
  }
  parts.push({ text: fill(body.slice(end), false) });
  return isUsed || !given ? parts : [...parts, { text: `\n\nARGUMENTS: ${given}` }];
}

/** Words as shell text that stays text, in whichever quotes `before` leaves open. */
function forShell(words: string[], before: string): string {
  const open = before.replace(/\\.|'[^']*'|"(\\.|[^"\\])*"/gs, '').match(/['"]/)?.[0];
  const inSingle = (word: string) => word.replaceAll("'", "'\\''");
  if (open === "'") return inSingle(words.join(' '));
  if (open === '"') return words.join(' ').replace(/["$`\\]/g, '\\$&');
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${inSingle(word)}'`)).join(' ');
}
