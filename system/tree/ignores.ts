import { lstatSync, readFileSync } from 'node:fs';
import ignore, { type Ignore } from 'ignore';
import { attempt } from '../../base/errors.ts';
import { directoryOf, type Name, pathOf } from '../names.ts';

/** In a mirror's git directory: the rules of the person's global ignore file. */
export const GLOBAL_IGNORES = 'info/global-exclude';

/** What a tree's ignore files leave out, where there may be no git to ask. */
export class Ignores {
  private constructor(
    private readonly root: string,
    private readonly rules: Ignore,
  ) {}

  static of(root: string): Ignores {
    return new Ignores(root, ignore()).#with(`.git/${GLOBAL_IGNORES}`, '').#with('.git/info/exclude', '');
  }

  /** Gives the rules that hold in any directory. It reads each ignore file once, so it is for one look at the tree. */
  static byDirectory(root: string): (directory: Name) => Ignores {
    const known = new Map<Name, Ignores>();
    const inside = (directory: Name): Ignores => {
      const ignores =
        known.get(directory) ??
        (directory ? inside(directoryOf(directory.slice(0, -1))) : Ignores.of(root)).within(directory);
      known.set(directory, ignores);
      return ignores;
    };
    return inside;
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
