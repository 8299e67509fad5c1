import type { Node } from 'web-tree-sitter';
import { isAssignment, spell, type Token, tokenize, withoutAssignments } from '../../shell/words.ts';
import { isShell, operandsOfWrapper, programOf, readsCommands } from '../../shell/wrappers.ts';
import { expansionsIn, type Parse } from '../shell/grammar.ts';
import { multiplexed } from './multiplexers.ts';

/**
 * How deep wrappers and scripts are followed. Nobody nests deeper by accident, and rules do not claim to stop whoever
 * does it on purpose.
 */
const MAX_DEPTH = 10;
/** How far past a wrapper's name its command may start. */
const MAX_WRAPPER_WORDS = 32;

/** What shell text may do. When unsure, it errs towards finding too much. */
export interface Contents {
  /** Each as words, from its program on. */
  commands: string[][];
  redirects: Redirect[];
  /** The scripts that it hands to another shell. */
  handedOn: string[];
}

interface Redirect {
  operator: string;
  target: string;
}

export function commandsIn(parse: Parse, text: string): Contents {
  const found: string[][] = [];
  const redirects: Redirect[] = [];
  const handedOn = new Set<string>();
  const seen = new Set<string>();
  const isNew = (key: string) => seen.size < seen.add(key).size;

  function addScript(source: string, depth: number): void {
    if (depth > MAX_DEPTH || !isNew(`script ${source}`)) return;
    const parsed = parse(source, (root) => readTree(root, source));
    const { commands, inputs, scripts, redirections } = parsed ?? readTokens(tokenize(source));
    for (const redirect of redirections) redirects.push(redirect);
    const before = found.length;
    for (const words of commands) addCommand(words, depth);
    for (const script of scripts) addScript(script, depth + 1);
    // A shell without -c runs what it is fed: a here-document, a here-string, or what `echo` pipes to it.
    const shells = found.slice(before).filter(([name = '', ...args]) => isFed(name, args));
    if (shells.length === 0) return;
    const echoed = commands.flatMap(([name, ...args]) => (name === 'echo' || name === 'printf' ? [args] : []));
    const withLines = (input: string) => input.replaceAll('\\n', '\n');
    for (const input of [
      ...inputs,
      ...echoed.map((args) => args.filter((arg) => !/^(-[neE]+|%s.*)$/s.test(arg)).join(' ')),
    ])
      addArgument(withLines(input), depth, shells.some(hasNoScript));
    for (const arg of echoed.flat()) addScript(withLines(arg), depth + 1);
    // So are the values that `bash -c "$SCRIPT"` or `bash -c '"$@"' _ COMMAND` could be handed.
    for (const word of split(tokenize(source)).flat().filter(isAssignment))
      addScript(word.slice(word.indexOf('=') + 1), depth + 1);
    for (const words of shells) {
      const option = words.findIndex(isScriptOption);
      if (option >= 0) addCommand(words.slice(option + 3), depth + 1);
    }
  }

  /** Rules look at whatever may be a script. Hooks are shown only what surely is, since some refuse all that they do not know. */
  function addArgument(script: string, depth: number, isSure: boolean): void {
    if (isSure && script.trim() !== '') handedOn.add(script.trim());
    addScript(script, depth + 1);
  }

  function addCommand(words: string[], depth: number): void {
    const [first, ...args] = withoutAssignments(words);
    if (first === undefined || depth > MAX_DEPTH || !isNew(`command ${depth} ${words.join('\0')}`)) return;
    const name = programOf(first);
    found.push([name, ...args]);
    if (name === 'command' && /^-[vV]/.test(args[0] ?? '')) return;

    for (const script of multiplexed(name, args)) addArgument(script, depth, true);
    const ownOperands = operandsOfWrapper(name, args[0]);
    for (const start of ownOperands === undefined ? [] : startsOfCommand(args, ownOperands)) {
      // Many wrappers take their command as one string, or join their arguments into one.
      if (/\s/.test(args[start] ?? '') || name === 'eval')
        addArgument(
          args.slice(start).join(' '),
          depth,
          name === 'eval' || (name === 'ssh' && start === args.length - 1),
        );
      else addCommand(args.slice(start), depth + 1);
    }
    for (const [at, arg] of args.entries()) {
      if (name === 'find' && /^-(exec|ok)(dir)?$/.test(arg))
        addCommand(args.slice(at + 1, at + MAX_WRAPPER_WORDS), depth + 1);
      if (name === 'alias') addScript(arg.replace(/^[^=]*=/, ''), depth + 1);
      if ((isShell(name) || ownOperands !== undefined) && isScriptOption(arg)) {
        addArgument(
          args.slice(at + 1).find((next) => !next.startsWith('-')) ?? '',
          depth,
          name !== 'ssh' && readsCommands(name),
        );
      }
    }
  }

  addScript(text, 0);
  return { commands: found, redirects, handedOn: [...handedOn] };
}

const isScriptOption = (arg: string) => /^-[a-z]*c[a-z]*$|^--command$/.test(arg);

/** `xargs` supplies the script of a `-c` that has none, and `source` can read a pipe. */
const isFed = (name: string, args: string[]) =>
  readsCommands(name)
    ? !args.some((arg, at) => isScriptOption(arg) && !/^(\{\}|%|"?[$`].*|)$/s.test(args[at + 1] ?? ''))
    : /^(source|\.)$/.test(name) && /^(<\(|\/dev\/(stdin|fd)|$)/.test(args[0] ?? '');

/** Whether a shell is given no file to run. The operand of `ssh` or `su` is a host or a user. */
const hasNoScript = ([name = '', ...args]: string[]) =>
  args.includes('-s') || args.filter((arg) => !arg.startsWith('-')).length <= (isShell(name) ? 0 : 1);

/** Which options take a value is not known, so the word after one may be either that or the command. */
function startsOfCommand(args: string[], ownOperands: number): number[] {
  const starts: number[] = [];
  let operands = 0;
  for (const [at, arg] of args.slice(0, MAX_WRAPPER_WORDS).entries()) {
    if (arg.startsWith('-') || isAssignment(arg)) continue;
    starts.push(at);
    if (!args[at - 1]?.startsWith('-') && ++operands > ownOperands) break;
  }
  return starts;
}

function readTree(root: Node, source: string) {
  const extents = expansionsIn(root);
  const wordsIn = (from: number, to: number) => split(tokenize(source.slice(0, to), from, extents));
  // tree-sitter attaches the words after a redirection to the redirection, and that to the whole list before it.
  const redirects = new Map(root.descendantsOfType('redirected_statement').map((it) => [it.firstChild?.endIndex, it]));
  const commands = root.descendantsOfType(['command', 'declaration_command', 'unset_command']).flatMap((node) => {
    const last = redirects.get(node.endIndex)?.children.findLast(({ type }) => type === 'file_redirect');
    return wordsIn(node.startIndex, Math.max(node.endIndex, last?.endIndex ?? 0));
  });
  const documents = root.descendantsOfType('heredoc_body');
  const isExpanded = (body: Node) =>
    !/['"\\]/.test(body.parent?.children.find(({ type }) => type === 'heredoc_start')?.text ?? '');
  return {
    commands: root.hasError ? [...commands, ...split(tokenize(source))] : commands,
    redirections: root.descendantsOfType('file_redirect').flatMap((it) => redirectsIn(tokenize(it.text))),
    inputs: [
      ...documents.map((body) => body.text),
      ...root.descendantsOfType('herestring_redirect').flatMap((it) => wordsIn(it.startIndex + 3, it.endIndex).flat()),
    ],
    // The grammar misses some substitutions in a here-document, and those nested in backquotes.
    scripts: [...documents.filter(isExpanded), ...extents.values()].flatMap(({ text }) => substitutionsIn(text)),
  };
}

const readTokens = (tokens: Token[]) => ({
  commands: split(tokens),
  redirections: redirectsIn(tokens),
  inputs: [],
  scripts: [],
});

const redirectsIn = (tokens: Token[]): Redirect[] =>
  tokens.flatMap((token, at) => {
    const next = tokens[at + 1];
    return token.kind === 'redirect' && next?.kind === 'word'
      ? { operator: token.operator, target: spell(next.word) }
      : [];
  });

const substitutionsIn = (text: string) =>
  [...text.matchAll(/`((?:\\.|[^`\\])*)`|\$\(([^()]*)\)/gs)].map(
    ([, backquoted, plain = '']) => backquoted?.replaceAll('\\`', '`') ?? plain,
  );

/** The words between breaks, less redirections. */
function split(tokens: Token[]): string[][] {
  const commands: string[][] = [[]];
  for (const [at, token] of tokens.entries()) {
    if (token.kind === 'break') commands.push([]);
    else if (token.kind === 'word' && tokens[at - 1]?.kind !== 'redirect') commands.at(-1)?.push(spell(token.word));
  }
  return commands;
}
