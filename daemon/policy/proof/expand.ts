import { type Part, quote, spell, type Word } from '../../shell/words.ts';
import { escapePattern, globRegExp, hasGlob, unescapePattern } from '../shell/glob.ts';
import { brief, Unproved } from '../shell/unproved.ts';
import type { Reach } from './reach.ts';

/** Bounds an expansion, because every match is checked and then written into the command. */
const MAX_WORDS = 2000;

export type Variables = ReadonlyMap<string, string>;

/** A word whose braces, tilde and variables have been expanded. */
export interface Argument {
  /** Shell text for it. A glob is still a glob. */
  text: string;
  /** What a program would be given now. It lists directories, and so can throw `Unproved`. */
  values(): string[];
}

/** Expands a word as bash does with its default options. */
export function expand(word: Word, variables: Variables, reach: Reach): Argument[] {
  const pattern = word.map((part) => patternOf(part, variables, reach)).join('');
  return expandBraces(pattern).map((each) => {
    const whole = expandTilde(each, reach.files.home);
    const plain = unescapePattern(whole);
    if (!hasGlob(whole)) return { text: quote(plain), values: () => [plain] };
    if (whole.includes('\n')) throw new Unproved('a glob holds a line break');
    const values = () => {
      const matches = expandGlob(whole, reach);
      return matches.length > 0 ? matches : [plain];
    };
    return { text: whole.replace(/^#/, '\\#'), values };
  });
}

/** The value of a part, if it is known before the command runs. */
export function knownValue(part: Part, variables: Variables, { cwd, files }: Reach): string | undefined {
  if (part.kind === 'text') return part.text;
  if (part.kind === 'expansion') return part.source === '$(pwd)' ? cwd : undefined;
  return variables.get(part.name) ?? (part.name === 'PWD' ? cwd : part.name === 'HOME' ? files.home : undefined);
}

function patternOf(part: Part, variables: Variables, reach: Reach): string {
  if (part.kind === 'text' && !part.quoted) return part.text;
  const value = knownValue(part, variables, reach);
  // Outside quotes, bash would go on to split such a value, match it against files, or drop it.
  if (value === undefined || (!part.quoted && /^$|[\s*?[\\]/.test(value))) {
    throw new Unproved(`what ${brief(spell([part]))} stands for is not known before it runs`);
  }
  return escapePattern(value);
}

/** Replaces each escape with `__`, which keeps offsets the same. */
const mask = (pattern: string) => pattern.replace(/\\./gs, '__');

function expandBraces(pattern: string): string[] {
  const masked = mask(pattern);
  const match = /\{([^{}]*(?:,|\.\.)[^{}]*)\}/.exec(masked);
  if (/\{[^}]*\{/.test(masked) && /,|\.\./.test(masked)) throw new Unproved('it nests braces');
  if (!match?.[1]) return [pattern];
  const start = match.index + 1;
  const choices = choicesOf(pattern.slice(start, start + match[1].length));
  const endings = expandBraces(pattern.slice(match.index + match[0].length));
  if (choices.length * endings.length > MAX_WORDS) throw new Unproved('its braces make too many words');
  return choices
    .flatMap((choice) => endings.map((ending) => pattern.slice(0, match.index) + choice + ending))
    .filter((word) => word !== '');
}

function choicesOf(list: string): string[] {
  const commas = [...mask(list).matchAll(/,/g)].map(({ index }) => index);
  if (commas.length > 0) return [-1, ...commas].map((comma, at) => list.slice(comma + 1, commas[at]));
  const [first, last] = /^(0|[1-9]\d{0,2})\.\.([1-9]\d{0,2})$/.exec(list)?.slice(1).map(Number) ?? [];
  if (first === undefined || last === undefined || last < first) throw new Unproved(`{${brief(list)}} is not checked`);
  return Array.from({ length: last - first + 1 }, (_, at) => String(first + at));
}

function expandTilde(pattern: string, home: string | undefined): string {
  if (!pattern.startsWith('~')) return pattern;
  if (!home || !/^~(\/|$)/.test(pattern)) throw new Unproved(`where ${brief(pattern)} leads is not known`);
  return escapePattern(home) + pattern.slice(1);
}

function expandGlob(pattern: string, reach: Reach): string[] {
  let paths = [''];
  for (const [at, segment] of pattern.split('/').entries()) {
    const directories = paths.map((path) => (at === 0 ? path : `${path}/`));
    if (hasGlob(segment)) {
      const matcher = globRegExp(segment);
      const matches = (name: string) => matcher.test(name) && (segment.startsWith('.') || !name.startsWith('.'));
      // A match of an earlier segment that is no directory is passed over, wherever it leads.
      paths = directories
        .filter((directory) => reach.stat(directory || '.')?.isDirectory())
        .flatMap((directory) =>
          reach
            .names(directory || '.')
            .filter(matches)
            .map((name) => directory + name),
        );
    } else paths = directories.map((directory) => directory + unescapePattern(segment));
    if (paths.length > MAX_WORDS) throw new Unproved(`${brief(pattern)} matches too many files to check`);
  }
  if (hasGlob(pattern.slice(pattern.lastIndexOf('/') + 1))) return paths.sort();
  const found = paths.filter((path) => (path.endsWith('/') ? reach.stat(path)?.isDirectory() : reach.stat(path)));
  // A match reveals that a file exists, so it needs the same permission as listing it.
  for (const path of found) reach.list(path);
  return found.sort();
}
