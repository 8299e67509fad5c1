import type { Node } from 'web-tree-sitter';
import { attempt } from '../../../base/errors.ts';
import { runJob } from '../../../system/jobs.ts';
import { type Token, tokenize, type Word } from '../../shell/words.ts';
import { expansionsIn, loadGrammar, MAX_PARSED_INLINE } from './grammar.ts';
import { Unproved } from './unproved.ts';

/** The part of bash that can be proved: pipelines, each joined to those before it. */
export type Script = Pipeline[];

export interface Pipeline {
  joint: ';' | '&&' | '||';
  negated: boolean;
  commands: Command[];
}

export interface Redirect {
  operator: string;
  target: Word;
}

export type Command = { redirects: Redirect[] } & (
  | { kind: 'simple'; words: Word[] }
  | { kind: 'group' | 'subshell'; body: Script }
  | { kind: 'if'; branches: { condition: Script; body: Script }[]; otherwise: Script }
  | { kind: 'for'; variable: string; values: Word[]; body: Script }
);

/** Longer than any command that only reads. */
const MAX_LENGTH = 20_000;

const UNCLEAR = 'it cannot be parsed with certainty';

const unsupported: Record<string, string> = {
  '&': 'it starts a background job',
  heredoc_redirect: 'it has a here-document',
  function_definition: 'it defines a function',
  variable_assignment: 'it sets a variable',
  variable_assignments: 'it sets variables',
  declaration_command: 'it sets a variable',
  unset_command: 'it unsets a variable',
  while_statement: 'it has a while loop',
  case_statement: 'it has a case statement',
};

/** tree-sitter nests these nodes differently from bash, so they are flattened and regrouped. */
const containers = ['list', 'pipeline', 'negated_command', 'redirected_statement', 'elif_clause', 'else_clause'];
const redirections = ['file_redirect', 'herestring_redirect'];

/** One command of plain words has no structure to find, and need not wait for the grammar to load. */
const plainWords =
  /^(?!(?:declare|export|local|readonly|typeset|unset)\b)[a-z]+(?: (?:[\w ./=:@%+,*-]|'[^']*'|"[^"$`\\]*")*)?$/;

/** Throws `Unproved` for any syntax that is not known here. To `skim` is to leave that out, which no proof may do. */
export async function readScript(source: string, skim = false): Promise<Script> {
  if (source.length > MAX_LENGTH) throw new Unproved('it is too long to check');
  if (/[\x00-\x08\x0b-\x1f\x7f]/.test(source)) throw new Unproved('it holds control characters');
  if (plainWords.test(source)) {
    const command = { kind: 'simple', ...wordsAndRedirects(tokenize(source)) } as const;
    return [{ joint: ';', negated: false, commands: [command] }];
  }
  return source.length > MAX_PARSED_INLINE ? runJob('parseScript', [source, skim]) : parseScript(source, skim);
}

export async function parseScript(source: string, skim = false): Promise<Script> {
  const parse = await loadGrammar();
  const script = parse(source, (root) => {
    if (root.hasError && !skim) throw new Unproved(UNCLEAR);
    const reader = new Reader(source, expansionsIn(root));
    return skim ? reader.skim(root) : reader.script(reader.flatten(root, 0, source.length));
  });
  if (!script) throw new Unproved(UNCLEAR);
  return script;
}

class Reader {
  constructor(
    private readonly source: string,
    private readonly expansions: Map<number, Node>,
  ) {}

  /** A node's commands, operators and keywords in order. Nothing but blanks may lie between them. */
  flatten(node: Node, from = node.startIndex, to = node.endIndex): Node[] {
    const { children } = node;
    const ends = [from, ...children.map(({ endIndex }) => endIndex)];
    const gaps = ends.map((end, at) => this.source.slice(end, children[at]?.startIndex ?? to));
    if (gaps.some((gap) => !/^([ \t\n]|\\\n)*$/.test(gap))) throw new Unproved(UNCLEAR);
    return children
      .filter(({ type }) => type !== 'comment')
      .flatMap((child) => (containers.includes(child.type) ? this.flatten(child) : child));
  }

  /** The largest parts of a node that can be read, one after another. */
  skim(node: Node): Script {
    const whole = attempt(() => this.script(containers.includes(node.type) ? this.flatten(node) : [node]));
    return whole ?? node.namedChildren.flatMap((child) => this.skim(child));
  }

  script(nodes: Node[]): Script {
    const script: Script = [];
    let joint: Pipeline['joint'] | '|' = ';';
    let negated = false;
    let previous: Node | undefined;
    for (let node = nodes.shift(); node; node = nodes.shift()) {
      const { type } = node;
      if (type === ';' || type === '&&' || type === '||' || type === '|') [joint, previous] = [type, undefined];
      else if (type === '!') negated = !negated;
      else {
        let last = node;
        while (nodes[0] && redirections.includes(nodes[0].type)) last = nodes.shift() ?? last;
        const command = this.#command(node, last.endIndex);
        if (previous && !/(?<!\\)\n/.test(this.source.slice(previous.endIndex, node.startIndex))) {
          throw new Unproved(UNCLEAR);
        }
        if (joint === '|') script.at(-1)?.commands.push(command);
        else script.push({ joint, negated, commands: [command] });
        [joint, negated, previous] = [';', false, last];
      }
    }
    return script;
  }

  /** `end` is where its last redirection ends. */
  #command(node: Node, end: number): Command {
    if (['command', 'test_command', ...redirections].includes(node.type)) {
      return { kind: 'simple', ...this.#words(node.startIndex, end) };
    }
    const opening = node.firstChild?.type ?? '';
    if (!['{', '(', 'if', 'for'].includes(opening)) {
      throw new Unproved(unsupported[node.type] ?? 'it uses shell syntax that is not checked');
    }
    const { words, redirects } = this.#words(node.endIndex, end);
    if (words.length > 0) throw new Unproved(UNCLEAR);
    const inner = this.flatten(node);
    if (opening === 'if') return { kind: 'if', redirects, ...this.#branches(inner) };
    if (opening === 'for') return { kind: 'for', redirects, ...this.#loop(inner) };
    return { kind: opening === '{' ? 'group' : 'subshell', redirects, body: this.script(inner.slice(1, -1)) };
  }

  #branches(nodes: Node[]) {
    const section = () => {
      const end = nodes.findIndex(({ type }, at) => at > 0 && ['then', 'elif', 'else', 'fi'].includes(type));
      return this.script(nodes.splice(0, end).slice(1));
    };
    const branches = [];
    while (nodes[0]?.type === 'if' || nodes[0]?.type === 'elif')
      branches.push({ condition: section(), body: section() });
    return { branches, otherwise: nodes[0]?.type === 'else' ? section() : [] };
  }

  #loop([, variable, keyword, ...rest]: Node[]) {
    const body = rest.pop();
    const last = rest.findLast(({ type }) => type !== ';');
    if (!variable || keyword?.type !== 'in' || body?.type !== 'do_group' || !last) throw new Unproved(UNCLEAR);
    const { words: values, redirects } = this.#words(keyword.endIndex, last.endIndex);
    if (redirects.length > 0) throw new Unproved(UNCLEAR);
    return { variable: variable.text, values, body: this.script(this.flatten(body).slice(1, -1)) };
  }

  #words(from: number, to: number) {
    return wordsAndRedirects(tokenize(this.source.slice(0, to), from, this.expansions));
  }
}

function wordsAndRedirects(tokens: Token[]): { words: Word[]; redirects: Redirect[] } {
  const wordOf = (token: Token | undefined) => {
    if (token?.kind !== 'word') throw new Unproved(UNCLEAR);
    return token.word;
  };
  const words: Word[] = [];
  const redirects: Redirect[] = [];
  for (let token = tokens.shift(); token; token = tokens.shift()) {
    if (token.kind === 'redirect') redirects.push({ operator: token.operator, target: wordOf(tokens.shift()) });
    else words.push(wordOf(token));
  }
  return { words, redirects };
}
