import { readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { attempt } from '../../../base/errors.ts';
import { yieldIfDue } from '../../../base/yield.ts';
import { runJob } from '../../../system/jobs.ts';
import { type FileView, locate } from '../../sandbox/locate.ts';
import { globRegExp, hasGlob } from '../shell/glob.ts';
import { MAX_PARSED_INLINE } from '../shell/grammar.ts';
import { filesNamedIn, type NamedFiles } from './files-named.ts';
import type { Match, Rules } from './rules.ts';

/** Of a script's `cd`s. Each multiplies the paths to check. */
const MAX_DIRECTORIES = 16;
/** Of the directories that one part of a glob stands for. */
const MAX_LISTED = 500;
/** Longer words are text, and no file's name. */
const MAX_PATH = 4096;

/** The first rule about paths that covers a file which shell text reads or changes by name. */
export async function fileMatchIn(text: string, cwd: string, rules: Rules, view: FileView): Promise<Match | undefined> {
  if (rules.ofKind('path').length === 0) return undefined;
  for await (const { use, path } of pathsNamedIn(text, ['changed', 'read'], { cwd, home: rules.home, view })) {
    const match = rules.forFile([use === 'changed' ? 'Edit' : 'Read'], path);
    if (match) return match;
  }
  return undefined;
}

/** Each absolute path that shell text may mean by the files that it puts to these uses. */
export async function* pathsNamedIn(
  text: string,
  uses: (keyof NamedFiles)[],
  { cwd, home, view }: { cwd: string; home: string; view: FileView },
) {
  const named = await (text.length > MAX_PARSED_INLINE ? runJob('filesNamedIn', [text]) : filesNamedIn(text));
  const spelled = (word: string) => word.replace(/^(~|\$HOME)(?=\/|$)/, () => home).replace(/^\$PWD(?=\/|$)/, '.');
  const starts = [cwd];
  for (const directory of named.directories.slice(0, MAX_DIRECTORIES).map(spelled))
    starts.push(resolve(starts.at(-1) ?? cwd, directory), resolve(cwd, directory));
  for (const use of uses) {
    for (const word of named[use].filter(({ length }) => length <= MAX_PATH).map(spelled)) {
      for (const path of [...new Set(starts)].flatMap((start) => expand(resolve(start, word), view))) {
        await yieldIfDue();
        yield { use, path };
      }
    }
  }
}

/** A path, and those that its globs stand for. */
function expand(path: string, view: FileView): string[] {
  if (!hasGlob(path)) return [path];
  const pattern = basename(path);
  const within = (directory: string) => {
    const matching = attempt(() => {
      const glob = globRegExp(pattern);
      const names = readdirSync(locate(view, directory).real);
      return names.filter((name) => glob.test(name) && (pattern.startsWith('.') || !name.startsWith('.')));
    });
    return (matching ?? []).map((name) => join(directory, name));
  };
  return [...new Set([path, ...expand(dirname(path), view).slice(0, MAX_LISTED).flatMap(within)])];
}
