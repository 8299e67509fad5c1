import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AgtError } from '../../../base/errors.ts';
import { withTrustedPaths } from '../../../system/programs.ts';
import type { Tty } from './tty.ts';

/** Lets the person change a text in their own editor. */
export async function editText(tty: Tty, text: string): Promise<string> {
  const editor = process.env.VISUAL || process.env.EDITOR || 'vi';
  const directory = await mkdtemp(join(tmpdir(), 'agt-'));
  const file = join(directory, 'message.md');
  await writeFile(file, text);
  // As for git, the variable is shell text, such as `code --wait`.
  const [code] = await tty.lend(() =>
    once(
      spawn('/bin/sh', ['-c', `${editor} "$1"`, 'sh', file], { stdio: 'inherit', env: withTrustedPaths(process.env) }),
      'exit',
    ),
  );
  const edited = new TextDecoder().decode(await readFile(file));
  if (code !== 0 && edited !== text) throw new AgtError(`${editor} failed. What you saved is in ${file}.`);
  await rm(directory, { recursive: true, force: true });
  if (code !== 0) throw new AgtError(`${editor} failed, so nothing was changed. Set VISUAL or EDITOR to your editor.`);
  return edited.replaceAll('\r\n', '\n');
}
