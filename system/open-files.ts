import { readdirSync, readlinkSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { attempt } from '../base/errors.ts';
import { yieldIfDue } from '../base/yield.ts';
import { type Name, pathOf } from './names.ts';
import { PROC } from './proc.ts';

/** The files among `names` that some process has open. It finds none outside Linux, or in other users' processes. */
export async function filesHeldOpen(root: string, names: Name[]): Promise<Name[]> {
  const identityOf = (path: string | Buffer) => {
    const file = attempt(() => statSync(path));
    return file && `${file.dev} ${file.ino}`;
  };
  const list = (directory: string) => attempt(() => readdirSync(directory)) ?? [];
  // A sandbox shows a copy at another path, so only the last part of a link can be compared.
  const basenames = new Set(names.map((name) => basename(name)));
  const open = new Set<string | undefined>();
  for (const pid of names.length > 0 ? list(PROC).filter(Number) : []) {
    for (const descriptor of list(`${PROC}/${pid}/fd`)) {
      await yieldIfDue();
      const link = `${PROC}/${pid}/fd/${descriptor}`;
      if (basenames.has(basename(attempt(() => readlinkSync(link, 'latin1')) ?? ''))) open.add(identityOf(link));
    }
  }
  open.delete(undefined);
  return names.filter((name) => open.has(identityOf(pathOf(root, name))));
}
