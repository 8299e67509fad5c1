import type { createLowlight } from 'lowlight';
import { accent, bad, blue, bold, dim, good, magenta, plain, type Style, warn } from '../theme.ts';

type Lowlight = ReturnType<typeof createLowlight>;
type Node = ReturnType<Lowlight['highlight']>['children'][number];

/** Highlighting runs at about 1 MB/s, and must not hold up a draw for long. */
const MAX_HIGHLIGHTED = 50_000;

const styles: Record<string, Style> = {
  keyword: magenta,
  'selector-tag': magenta,
  string: good,
  regexp: good,
  addition: good,
  deletion: bad,
  number: warn,
  literal: warn,
  symbol: warn,
  comment: dim,
  meta: dim,
  title: blue,
  name: blue,
  attr: blue,
  section: bold,
  type: accent,
  built_in: accent,
};

let lowlight: Lowlight | undefined;

/** Loads the grammars. That takes a while, so the view does it after its first draw. */
export async function loadGrammars(): Promise<void> {
  lowlight = (await import('./grammars.ts')).lowlight;
}

/** Whether the grammars have loaded. Lines laid out earlier need laying out again. */
export const canHighlight = (): boolean => lowlight !== undefined;

/** Code as runs of one style. `language` is a name or a file's extension; for an unknown one there are none. */
export function runsOf(code: string, language: string, base = plain): [string, Style][] | undefined {
  if (!lowlight?.registered(language) || code.length > MAX_HIGHLIGHTED) return undefined;
  return runs(lowlight.highlight(language, code).children, base);
}

export const highlight = (code: string, language: string): string =>
  runsOf(code, language)
    ?.map(([text, style]) => style(text))
    .join('') ?? code;

export const languageOf = (path: string): string => path.split(/[./]/).at(-1) ?? '';

function runs(nodes: Node[], style: Style): [string, Style][] {
  return nodes.flatMap((node): [string, Style][] => {
    if (node.type === 'text') return [[node.value, style]];
    if (node.type !== 'element') return [];
    const scope = /hljs-([\w-]+)/.exec(String(node.properties.className))?.[1] ?? '';
    return runs(node.children, styles[scope] ?? style);
  });
}
