import { lstatSync, readFileSync } from 'node:fs';
import ignore, { type Ignore } from 'ignore';
import { attempt } from '../../base/errors.ts';
import { type Name, parentsOf, pathOf } from '../names.ts';

/** What a tree's ignore files leave out, where there may be no git to ask. */
export class Ignores {
  private constructor(
    private readonly root: string,
    private readonly rules: Ignore,
  ) {}

  static of(root: string): Ignores {
    return new Ignores(root, ignore()).#with('.git/info/exclude', '');
  }

  /** With every `.gitignore` that has a say in this name. */
  static around(root: string, name: Name): Ignores {
    return parentsOf(name).reduce((outer, parent) => outer.within(`${parent}/`), Ignores.of(root).within(''));
  }

  /** With the `.gitignore` of a directory, whose name is empty or ends in a slash. */
  within(directory: Name): Ignores {
    return this.#with(`${directory}.gitignore`, directory);
  }

  /** A directory's name ends in a slash. */
  has(name: Name): boolean {
    return this.rules.ignores(name);
  }

  #with(file: Name, directory: Name): Ignores {
    const path = pathOf(this.root, file);
    const text = attempt(() => lstatSync(path).isFile() && readFileSync(path, 'latin1')) || '';
    const patterns = text
      .replace(/^\xef\xbb\xbf/, '')
      .split(/\r?\n/)
      .filter((line) => line.trim() && !line.startsWith('#'));
    const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(this.rules);
    return new Ignores(this.root, rules.add(patterns.map((each) => (directory ? fromTop(each, directory) : each))));
  }
}

function fromTop(line: string, directory: Name): string {
  const pattern = line.replace(/^!/, '');
  const anchor = /\/./.test(pattern.trimEnd()) ? '' : '**/';
  return `${line === pattern ? '' : '!'}/${directory.replace(/[*?[\]\\]/g, '\\$&')}${anchor}${pattern.replace(/^\//, '')}`;
}
