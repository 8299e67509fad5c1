import { type Dirent, lstatSync, readdirSync } from 'node:fs';
import { attempt } from '../../../base/errors.ts';
import { yieldIfDue } from '../../../base/yield.ts';
import { directoryOf, type Name, pathOf } from '../../../system/names.ts';

type IsUnseen = (name: Name) => boolean;

export interface Layout {
  /** The mode of each directory, the top one included. */
  directories: Map<Name, number>;
  /** The directories with no file below them that a snapshot holds. */
  empty: Name[];
}

/** Lists the directories that a snapshot covers, which git does not keep. `enter` hears of each before it is read. */
export async function walk(root: string, isUnseen: IsUnseen, enter: (directory: Name) => void): Promise<Layout> {
  const layout: Layout = { directories: new Map(), empty: [] };
  const visit = async (directory: Name): Promise<boolean> => {
    await yieldIfDue();
    const stats = attempt(() => lstatSync(pathOf(root, directory.slice(0, -1))));
    if (!stats?.isDirectory()) return false;
    layout.directories.set(directory, stats.mode);
    enter(directory);
    let hasFiles = false;
    for (const entry of entriesOf(root, directory)) {
      const below = `${directory}${entry.name}/`;
      if (!entry.isDirectory()) hasFiles ||= isHeld(entry, directory, isUnseen);
      else if (!isUnseen(below) && (await visit(below))) hasFiles = true;
    }
    if (!hasFiles && directory) layout.empty.push(directory);
    return hasFiles;
  };
  await visit('');
  layout.empty.sort();
  return layout;
}

/** Whether removing these files may have left a directory empty. */
export function mayHaveEmptied(root: string, removed: Name[], isUnseen: IsUnseen): boolean {
  return [...new Set(removed.map(directoryOf))].some(
    (directory) => directory && !entriesOf(root, directory).some((entry) => isHeld(entry, directory, isUnseen)),
  );
}

const entriesOf = (root: string, directory: Name): Dirent[] =>
  attempt(() => readdirSync(pathOf(root, directory), { encoding: 'latin1', withFileTypes: true }))?.filter(
    ({ name }) => name !== '.git',
  ) ?? [];

const isHeld = (entry: Dirent, directory: Name, isUnseen: IsUnseen): boolean =>
  (entry.isFile() || entry.isSymbolicLink()) && !isUnseen(directory + entry.name);
