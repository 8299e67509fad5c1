import { quote as inQuotes } from '../../base/shell-quote.ts';

// Splits a simple command into words as bash does. The grammar is trusted with structure only, because its idea of a
// word differs: it reads "ls\n\\rm x" as one command, and "a\\\nb" as two words.

export type Part = { quoted: boolean } & (
  | { kind: 'text'; text: string }
  | { kind: 'variable'; name: string }
  /** Any other expansion. */
  | { kind: 'expansion'; source: string; at: number }
);
export type Word = Part[];

export type Token =
  | { kind: 'word'; word: Word }
  | { kind: 'redirect'; operator: string }
  /** Something that ends a simple command. */
  | { kind: 'break' };

/** Where the expansion that starts at an index ends. */
export type Extents = ReadonlyMap<number, { endIndex: number }>;

const escapes: Record<string, string> = { n: '\n', t: '\t', r: '\r', e: '\x1b', '\\': '\\', "'": "'", '"': '"' };

/** The tokens of `source` from index `from` on. */
export function tokenize(source: string, from = 0, extents: Extents = new Map()): Token[] {
  let at = from;

  function take(pattern: RegExp): string | undefined {
    pattern.lastIndex = at;
    const match = pattern.exec(source);
    if (!match) return undefined;
    at = pattern.lastIndex;
    return match[1] ?? match[0];
  }
  const text = (value: string | undefined, quoted: boolean): Word | undefined =>
    value === undefined ? undefined : [{ kind: 'text', text: value, quoted }];

  function expansion(quoted: boolean): Word | undefined {
    const start = at;
    const name = take(/\$([A-Za-z_]\w*|\?)/y) ?? take(/\$\{([A-Za-z_]\w*)\}/y);
    if (name) return [{ kind: 'variable', name, quoted }];
    const end = extents.get(at)?.endIndex;
    if (end !== undefined) at = end;
    else if (!take(quoted ? /`|\$(?=[\d({[@*#$!\\-])/y : /\$(?=[\d({[@*#$!"'\\-])/y)) return text(take(/\$/y), true);
    return [{ kind: 'expansion', source: source.slice(start, at), at: start, quoted }];
  }

  function doubleQuoted(): Word | undefined {
    if (!take(/"/y)) return undefined;
    const word: Word = [{ kind: 'text', text: '', quoted: true }];
    while (!take(/"/y)) {
      if (take(/\\\n/y)) continue;
      const parts = text(take(/\\([$`"\\])/y) ?? take(/[^"$`\\]+|\\/y), true) ?? expansion(true);
      if (!parts) return [...word, { kind: 'expansion', source: '"', at, quoted: true }];
      word.push(...parts);
    }
    return word;
  }

  const ansiQuoted = () =>
    take(/\$'((?:[^'\\]|\\[ntre\\'"]|\\x[0-7][\da-fA-F])*)'/y)?.replace(/\\(x..|.)/g, (_, code: string) =>
      code.length > 1 ? String.fromCharCode(Number(`0${code}`)) : (escapes[code] ?? ''),
    );

  const parts = (): Word | undefined =>
    (take(/\\\n/y) ? [] : undefined) ??
    text(take(/\\(.)/suy) ?? take(/'([^']*)'/y) ?? ansiQuoted(), true) ??
    doubleQuoted() ??
    expansion(false) ??
    text(take(/[^ \t\n;&|()<>'"$`\\]+/y), false);

  const tokens: Token[] = [];
  for (take(/(?:[ \t]|\\\n)*/y); at < source.length; take(/(?:[ \t]|\\\n)*/y)) {
    const operator = extents.has(at) ? undefined : take(/&>>?|\d*(?:<<<|<<-?|>>|[<>]&|>\||<>|[<>])/y);
    if (operator) {
      tokens.push({ kind: 'redirect', operator });
      continue;
    }
    const word: Word = [];
    if (source[at] !== '#') for (let next = parts(); next; next = parts()) word.push(...next);
    if (word.length === 0) take(/#[^\n]*|./sy);
    tokens.push(word.length > 0 ? { kind: 'word', word } : { kind: 'break' });
  }
  return tokens;
}

/** A word without its quotes. Expansions stay as they were written. */
export const spell = (word: Word): string =>
  word
    .map((part) => (part.kind === 'text' ? part.text : part.kind === 'variable' ? `$${part.name}` : part.source))
    .join('');

/** The script of a `$(…)`. */
export const substitutedIn = (part: Part): string | undefined =>
  part.kind === 'expansion' ? /^\$\((?!\()(.*)\)$/s.exec(part.source)?.[1] : undefined;

/** The words of a line of plain text, such as a rule. */
export const wordsOf = (line: string): string[] =>
  tokenize(line).flatMap((token) => (token.kind === 'word' ? spell(token.word) : []));

/** Shell text for exactly this word. */
export const quote = (word: string): string => (/^[\w./=:@%+,-]+$/.test(word) ? word : inQuotes(word));

export const isAssignment = (word: string): boolean => /^[A-Za-z_]\w*(\[.*\])?\+?=/.test(word);

/** A command from its program on. */
export function withoutAssignments(words: string[]): string[] {
  const start = words.findIndex((word) => !isAssignment(word));
  return start < 0 ? [] : words.slice(start);
}
