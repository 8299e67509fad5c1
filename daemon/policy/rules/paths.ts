import { join, relative, resolve } from 'node:path';
import ignore from 'ignore';
import { isWithin } from '../../../system/paths.ts';
import type { RuleOf } from '../../config/rules.ts';

/** Where the patterns of a rule start, as the conversation's shells see them. */
export interface Anchors {
  workspace: string;
  home: string;
  /** Of the settings that the rule is in. */
  directory: string;
}

/**
 * A test of absolute paths. The pattern is as in a .gitignore, from the root after `//`, from home after `~/`, from the
 * settings after `/`, and otherwise from the workspace. A rule that forbids is read in every way that it may be meant.
 */
export function pathTest(
  { pattern, except }: RuleOf<'path'>,
  anchors: Anchors,
  forbids: boolean,
): (path: string) => boolean {
  const { workspace, home, directory } = anchors;
  const [, start = '', rest = ''] = /^(\/\/|~\/|\/|(?:\.\.\/)+|\.\/|)(.*)$/s.exec(pattern) ?? [];
  const isLoose = start === '' || start === './';
  const basesOf = () => {
    if (start === '//') return ['/'];
    if (start === '~/') return [home];
    if (start === '/') return forbids ? [directory, '/'] : [directory];
    const from = forbids && isWithin(directory, workspace) ? [workspace, directory] : [workspace];
    return from.map((base) => resolve(base, start));
  };
  // To Claude Code `secrets/**` forbids the directory itself, and one of that name at any depth.
  const body = (forbids ? rest.replace(/(?<=.)\/(\*\*)?$/, '') : rest) || '**';
  const anchored = isLoose && (forbids || start === '') ? body.replace(/^#/, '\\#') : join('/', body);
  const patterns = ignore({ ignoreCase: forbids }).add([
    anchored,
    ...(isLoose ? except.map((each) => each.replace('!./', '!')) : []),
  ]);
  const bases = [...new Set(basesOf())];
  return (path) => bases.some((base) => path !== base && isWithin(base, path) && isUnder(relative(base, path)));

  function isUnder(below: string): boolean {
    return ignore.isPathValid(below) && patterns.ignores(below);
  }
}
