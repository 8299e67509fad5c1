// The files that shell text names, for the rules about paths. Like Claude Code, this knows the usual programs that show
// or change a file. A program that merely uses one, such as `node --env-file=.env`, is left alone.

import { wordsOf } from '../../shell/words.ts';
import { contentsOf } from './match.ts';

export interface NamedFiles {
  read: string[];
  /** Those of `read` whose content it prints. */
  printed: string[];
  changed: string[];
  /** Where it moves to, in order. A relative path may start at any of them. */
  directories: string[];
}

const set = (names: string) => new Set(names.split(/\s+/));

const editors = 'cp mv sed perl vi vim nvim nano emacs ed';
const printers = set(`sed perl cat tac nl head tail less more bat sort uniq cut paste join tr rev column fold fmt expand
  comm diff od hexdump xxd strings base64 grep egrep fgrep rg ag awk gawk jq yq zcat`);
const readers = new Set([
  ...printers,
  ...set(`${editors} wc cmp md5sum sha1sum sha256sum file stat ls tree du find tar zip gzip rsync scp cd pushd`),
]);
const writers = set(`${editors} tee touch mkdir rmdir rm unlink shred truncate ln install patch chmod chown`);
/** Their first operand is a pattern or a script, unless an option gives that. */
const takeScript = set('grep egrep fgrep rg ag awk gawk sed perl jq yq');
const searchValue = /^(-[ABCdegmt]|--(regexp|include|exclude|exclude-dir|glob|type))$/;
const scriptValue = /^(-\w*e|-[Fv]|--expression)$/;

const binding = /\bfor +(\w+) +in +([^;\n]{1,4000})|(?<![\w-])(\w+)=([^\s;&|]{1,4000})/g;
/** Of one variable or word. */
const MAX_VALUES = 100;

export async function filesNamedIn(text: string): Promise<NamedFiles> {
  const { commands, redirects } = await contentsOf(text);
  const targets = (operator: RegExp) => redirects.flatMap((each) => (operator.test(each.operator) ? each.target : []));
  const named = commands.map(filesOf);
  const values = valuesIn(text);
  const filled = (words: string[]) => [...new Set(words.flatMap((word) => withValues(word, values)))];
  return {
    read: filled([...targets(/^\d*<>?$/), ...named.flatMap(({ read }) => read)]),
    printed: filled(named.flatMap(({ printed }) => printed)),
    changed: filled([...targets(/>/), ...named.flatMap(({ changed }) => changed)]),
    directories: commands.flatMap(([name, ...args]) =>
      name === 'cd' || name === 'pushd' ? operandsOf(name, args) : [],
    ),
  };
}

/** The words that the text gives each variable, in a `for` or an assignment. */
function valuesIn(text: string): Map<string, string[]> {
  const values = new Map<string, string[]>();
  for (const [, looped, list, assigned = '', value = ''] of text.matchAll(binding)) {
    const name = looped ?? assigned;
    const known = values.get(name) ?? [];
    if (known.length < MAX_VALUES) values.set(name, [...known, ...wordsOf(list ?? value)].slice(0, MAX_VALUES));
  }
  return values;
}

/** A word, and what it may be once its variables have their values. */
function withValues(word: string, values: Map<string, string[]>): string[] {
  let words = [word];
  for (const [use, bare, braced = ''] of word.matchAll(/\$(?:(\w+)|\{(\w+)\})/g)) {
    const known = values.get(bare ?? braced) ?? [use];
    words = words.flatMap((each) => known.map((value) => each.replace(use, () => value))).slice(0, MAX_VALUES);
  }
  return [word, ...words];
}

function filesOf([name = '', ...args]: string[]): Omit<NamedFiles, 'directories'> {
  if (name === 'dd') {
    const values = (key: string) => args.flatMap((arg) => (arg.startsWith(key) ? arg.slice(key.length) : []));
    const [read, changed] = [values('if='), values('of=')];
    return { read, printed: changed.length > 0 ? [] : read, changed };
  }
  const operands = operandsOf(name, args);
  if (name === 'git') {
    const after = (subcommand: RegExp) => (subcommand.test(operands[0] ?? '') ? operands.slice(1) : []);
    const shown = [...after(/^(diff|show|log|blame|cat-file)$/), ...after(/^grep$/).slice(1)];
    // `HEAD:.env` is that file too.
    const read = shown.map((each) => each.replace(/^[^:]*:/, ''));
    return { read, printed: read, changed: after(/^(rm|mv|restore)$/) };
  }
  const has = (option: RegExp) => args.some((arg) => option.test(arg));
  const inPlace = has(/^-\w*i|^--in-place/);
  // Without -n, Claude Code takes sed to write.
  const onlyPrints = !inPlace && (name === 'perl' || (name === 'sed' && has(/^-\w*n/)));
  const prints = printers.has(name) && !(inPlace && writers.has(name));
  return {
    read: readers.has(name) ? operands : [],
    printed: prints ? operands : [],
    changed: writers.has(name) && !onlyPrints ? operands : [],
  };
}

function operandsOf(name: string, args: string[]): string[] {
  if (name === 'find')
    return args.slice(
      0,
      [...args, '-'].findIndex((arg) => /^[-(!](?![HLP]$)/.test(arg)),
    );
  const valued = /grep|^[ra]g$/.test(name)
    ? searchValue
    : /awk|sed|perl/.test(name)
      ? scriptValue
      : name === 'git'
        ? /^-[CcSG]$/
        : /^--exclude$|^-I$/;
  const operands = args.filter((arg, at) => !arg.startsWith('-') && !valued.test(args[at - 1] ?? ''));
  const hasScriptOption = args.some((arg) => /^(-\w*e|-f|--(regexp|expression|file|files)(=.*)?)$/.test(arg));
  return takeScript.has(name) && !hasScriptOption ? operands.slice(1) : operands;
}
