import { dirname, join, relative, resolve } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import { isDirectory, readTextFile, type TextFile, Unusable } from './files.ts';
import { Found } from './found.ts';
import type { Places } from './places.ts';

/** As deep as Claude Code follows them. */
const MAX_IMPORT_DEPTH = 4;
const MAX_FILES = 100;
const NAMES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md'];

export interface Instructions extends TextFile {
  /** From the project's root, or in full for a person's own. */
  name: string;
  path: string;
  personal: boolean;
}

/** Reads instruction files with their imports, each real file once. */
export class InstructionFiles extends Found<Instructions> {
  constructor(
    private readonly places: Places,
    /** Real files that were read before. */
    private readonly known: string[] = [],
  ) {
    super('instructions');
  }

  /** The person's own, and then the project's from its root down. */
  static atStart(places: Places): InstructionFiles {
    const files = new InstructionFiles(places);
    const { paths, home, project } = places;
    files.#addFirst(
      [join(paths.configDir, 'AGENTS.md'), join(home, '.codex/AGENTS.md'), join(home, '.claude/CLAUDE.md')],
      true,
    );
    for (const { directory } of project)
      files.#addFirst(
        NAMES.map((name) => join(directory, name)),
        false,
      );
    return files;
  }

  /** Those in the directories that lead to a real path, other than the ones that a run starts with. */
  addTowards(real: string): void {
    const { root, workspace } = this.places;
    if (!isWithin(root, real)) return;
    let directory = root;
    for (const name of relative(root, real).split('/')) {
      directory = join(directory, name);
      // A dependency's instructions are for its own authors.
      if (/^(\.git|node_modules|site-packages)$/.test(name) || !isDirectory(directory)) return;
      if (!isWithin(directory, workspace))
        this.#addFirst(
          NAMES.map((each) => join(directory, each)),
          false,
        );
    }
  }

  #addFirst(paths: string[], personal: boolean): void {
    paths.some((path) => this.#add(path, personal, 0));
  }

  /** Whether the file says something. */
  #add(path: string, personal: boolean, depth: number): boolean {
    const name = personal ? path : relative(this.places.root, path);
    const file = this.try(name, path, () => {
      const read = depth > 0 && isDirectory(path) ? undefined : readTextFile(this.places, path, personal);
      if (read && depth === 0 && !personal && !/\.(md|mdc|txt)$/i.test(read.real)) {
        throw new Unusable(`it is a link to ${read.real}, which is not Markdown`);
      }
      return read;
    });
    const text = file?.text.trim();
    if (!file || !text) return false;
    if ([...this.known, ...this.items.map(({ real }) => real)].includes(file.real)) return true;
    if (this.items.length === MAX_FILES) {
      this.skip(name, path, `there are over ${MAX_FILES} instruction files`);
      return true;
    }
    this.items.push({ ...file, text, name, path, personal });
    for (const target of depth < MAX_IMPORT_DEPTH ? importsIn(text) : []) {
      this.#add(resolve(dirname(file.real), this.places.expand(target)), personal, depth + 1);
    }
    return true;
  }
}

/** `@path`, but not in code or a comment. Most that are no file are mentions of people or packages. */
function importsIn(markdown: string): Set<string> {
  const prose = markdown.replace(
    /^[ \t]*(`{3,}|~{3,})[\s\S]*?(^[ \t]*\1|(?![\s\S]))|`[^`\n]*`|<!--[\s\S]{0,5000}?-->/gm,
    ' ',
  );
  const targets = prose.match(/(?<=(?:^|[\s(*_])@)(?:\\ |[^\s@])+/gm) ?? [];
  return new Set(
    targets
      .slice(0, MAX_FILES)
      .map((target) => target.replaceAll('\\ ', ' ').replace(/(#.*)?[.,;:!?)*_]*$/, ''))
      .filter(Boolean),
  );
}
