// Finds the names and values in a file of settings: dotenv, JSON, YAML, TOML, ini, properties, .netrc and their like.
// The formats' own parsers do not say where a value is, drop what is commented out, and give nothing for a file with
// one mistake. `cat` shows all of that.
import { visit } from 'jsonc-parser';
import { attempt } from '../../base/errors.ts';
import type { Span } from '../core/secret-patterns.ts';

/** The span is that of the value as it is written, without its quotes. */
export interface Setting extends Span {
  /** Empty for a line that was not understood. */
  name: string;
  /** The word that the value follows, if that is not its name. */
  label?: string;
  isComment?: boolean;
}

export function settingsIn(fileName: string, text: string): Setting[] {
  if (/netrc/.test(fileName))
    return matches(text, /\b(?<name>password|account)\s+(?:"(?<quoted>(?:\\.|[^"])*)"|(?<bare>\S+))/dg);
  if (/pgpass/.test(fileName))
    return matches(text, /^(?:(?:\\.|[^:\n\\])*:){3}(?<name>[^:\n]*):(?<bare>.+)/dgm).map((each) => ({
      ...each,
      name: 'password',
    }));
  return inJson(text) ?? inLines(text);
}

/** The pairs inside a line or a value, as in `Server=db;Password=x`, `?token=x`, `{ key: "x" }` and `<key>x</key>`. */
export const pairsIn = (text: string): Setting[] =>
  matches(
    text,
    /(?<![\w.-])(?<name>[\w.-]{2,80})["']?(?: *[=:] *| +value=|>)(?:(?<quote>["'])(?<quoted>.{1,4000}?)\k<quote>|(?:(?:basic|bearer|token) +)?(?!\/\/)(?<bare>(?:(?!\\+["'])[^\s;&,"'<>{}?])+))/dgi,
  );

const matches = (text: string, pattern: RegExp): Setting[] =>
  [...text.matchAll(pattern)].map(({ groups, indices }) => {
    const [start, end] = indices?.groups?.quoted ?? indices?.groups?.bare ?? [0, 0];
    return { name: groups?.name ?? '', start, end };
  });

function inJson(text: string): Setting[] | undefined {
  if (!/^\s*[[{]/.test(text)) return undefined;
  const settings: Setting[] = [];
  let isValid = true;
  const read = () =>
    visit(
      text,
      {
        onLiteralValue(value, offset, length, _line, _column, pathOf) {
          const name = pathOf().findLast((key) => typeof key === 'string') ?? '';
          const quote = typeof value === 'string' ? 1 : 0;
          settings.push({ name, start: offset + quote, end: offset + length - quote });
        },
        onComment: (offset, length) =>
          void settings.push({ name: '', start: offset, end: offset + length, isComment: true }),
        onError() {
          isValid = false;
        },
      },
      { allowTrailingComma: true },
    );
  // Nesting can be deeper than the stack.
  return attempt(read) && isValid ? settings : undefined;
}

const lineStart = /[ \t]*(?<comment>(?:[#;]|\/\/ )[#; \t]*)?(?<item>- +)?/y;
/** A section's heading, a document's start, or the brackets around a block. */
const structure = /(?:\[[^\n=]*\]|---|[\][{}(),]*)[ \t]*(?:\n|$)/y;
/** `empty` is narrow, since a key in base64 ends in `=` too. */
const key =
  /(?:(?:export|set|declare -x) +)?["']?(?<name>[^\s="']{1,200}?)["']?[ \t]*(?::(?=\s|$|")|=(?!=*$))[ \t]*|(?<empty>[A-Z\d_]+|[a-z_.-]+)=$/my;
/** A quote that does not close at the end of a line is part of a bare value. */
const quoted =
  /(?<quote>"""|'''|["'`])(?<value>(?:\\[\s\S]|(?!\k<quote>)[^\\]){0,20000})\k<quote>(?=[ \t,;]*(?:$|#|\/\/))/dmy;
/** What follows a key whose values are on the next lines. */
const opening = /^(?:[|>][+-]?\d?|[[{(]|<<-?\w+|)$/;

/** A span of a part of a text, as a span of the whole. */
export const shifted = ({ start, end }: Span, by: number): Span => ({ start: start + by, end: end + by });

/** The items of a list such as `[a, "b"]`, or else the whole value. */
const itemsOf = (value: string): Span[] =>
  /^\[[^{]*\],?$/.test(value)
    ? matches(value, /(?<quote>["'])(?<quoted>.*?)\k<quote>|(?<bare>[^\s,[\]]+)/dg)
    : [{ start: 0, end: value.length }];

function inLines(text: string): Setting[] {
  const settings: Setting[] = [];
  let at = 0;
  /** The key that opened the present block. */
  let parent = '';
  const take = (pattern: RegExp) => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };

  while (at < text.length) {
    const lead = take(lineStart);
    const isComment = lead?.groups?.comment !== undefined;
    if (take(structure)) continue;
    const own = take(key)?.groups;
    if (!own && !isComment && !lead?.[0]) parent = '';
    const name = own?.name ?? own?.empty ?? (isComment ? '' : parent);
    const [start, end] = take(quoted)?.indices?.groups?.value ?? [];
    const rest = { start: at, text: take(/.*/y)?.[0] ?? '' };
    at++;

    const bare = rest.text.replace(/(^|\s)#.*/, '').trimEnd();
    if (start !== undefined && end !== undefined) settings.push({ name, start, end, isComment });
    else if (opening.test(bare)) parent = isComment ? parent : name;
    else for (const item of itemsOf(bare)) settings.push({ name, ...shifted(item, rest.start), isComment });
    if (rest.text.includes('#', bare.length))
      settings.push({ name: '', start: rest.start + bare.length, end: rest.start + rest.text.length, isComment: true });
  }
  return settings;
}

/** What programs make of a value as it is written: with its escapes undone, and cut at a `#`, as dotenv does. */
export const readingsOf = (written: string): string[] => [
  ...new Set(
    [
      written,
      attempt((): string => JSON.parse(`"${written}"`)) ?? written.replace(/\\(.)/g, '$1').replaceAll("''", "'"),
      written.replace(/#.*/, ''),
    ].map((reading) => reading.trim()),
  ),
];
