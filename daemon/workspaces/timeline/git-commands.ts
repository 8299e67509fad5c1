// What the git commands in a call's text can do to a repository. One that a script runs does not show here.
import { basename } from 'node:path';
import { type Name, nameOf, textOf } from '../../../system/names.ts';

const INVOCATION = /\bgit(?:\s+(?:-[cC]\s+(?:"[^"]*"|'[^']*'|\S)+|-\S+))*\s+([\w-]+)([^;&|\n]*)/g;
const MOVES_HEAD = /^(commit|revert|cherry-pick|am|reset|checkout|switch|rebase|merge|pull|bisect|submodule)$/;
const COMMITS = /^(commit|revert|cherry-pick|am|rebase|pull)$/;
const STAGES_PATHS = /^(add|stage|rm|mv|restore)$/;
const STAGES_ANYTHING = /^(apply|read-tree|update-index)$/;
const REVISION = /^[\w@][^:<>$`()]*$/;
/** A word that stands for files which it does not name. */
const WILDCARD = /[*?$`[{:]|(^|\/)\.\.?\/?$|^-\w*[Au]|^--(all|update|pathspec-from-file)/;

export class GitCommands {
  readonly #invocations: { subcommand: string; words: string[] }[];

  constructor(command: string) {
    this.#invocations = [...nameOf(command).matchAll(INVOCATION)].map(([, subcommand = '', rest = '']) => ({
      subcommand,
      words: rest.match(/[^\s'"]+/g) ?? [],
    }));
  }

  get movesHead(): boolean {
    return this.#invocations.some(({ subcommand }) => MOVES_HEAD.test(subcommand));
  }

  /** Whether they can make a commit other than a merge. */
  get commits(): boolean {
    return this.#invocations.some(({ subcommand }) => COMMITS.test(subcommand));
  }

  /** Whether they can copy another author's commit. */
  get picks(): boolean {
    return this.#invocations.some(({ subcommand }) => subcommand === 'cherry-pick' || subcommand === 'am');
  }

  /** What a `--squash` may have merged. It moves no ref, so no reflog says. */
  get squashed(): string[] {
    return this.#invocations
      .filter(({ words }) => words.includes('--squash'))
      .flatMap(({ subcommand, words }) => {
        if (subcommand !== 'merge') return subcommand === 'pull' ? 'FETCH_HEAD' : [];
        const operands = words.filter((word) => REVISION.test(word)).map(textOf);
        return operands.length > 0 ? operands : '@{upstream}';
      });
  }

  get changesStash(): boolean {
    return this.#invocations.some(
      ({ subcommand, words: [verb] }) => subcommand === 'stash' && verb !== 'list' && verb !== 'show',
    );
  }

  /** Whether they can change this file's entry in the index. A command may name it, or a directory of it, from anywhere. */
  canStage(name: Name): boolean {
    const parts = name.split('/');
    const covers = (words: string[]) =>
      words.every((word) => word.startsWith('-')) ||
      words.some((word) => WILDCARD.test(word) || parts.some((part) => part.split(' ').includes(basename(word))));
    return this.#invocations.some(({ subcommand, words }) => {
      if (subcommand === 'stash') return !['list', 'show', 'drop', 'clear'].includes(words[0] ?? '');
      if (STAGES_PATHS.test(subcommand)) return covers(words);
      return MOVES_HEAD.test(subcommand) || STAGES_ANYTHING.test(subcommand);
    });
  }
}
