import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { terminalFiles } from '../protocol/host.ts';

/** Creates a terminal's directories. Empties the scratch one, since a sandboxed shell may have planted files there. */
export function prepareDirectory(dir: string, rc?: string): void {
  const files = terminalFiles(dir);
  rmSync(files.scratch, { recursive: true, force: true });
  for (const each of [files.scripts, files.scratch]) mkdirSync(each, { recursive: true, mode: 0o700 });
  if (rc !== undefined) writeFileSync(files.rc, rc, { mode: 0o600 });
}
