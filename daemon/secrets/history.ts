// git shows versions of a secret file that are no longer on disk, so their values are learnt from its output.
import { basename } from 'node:path';
import type { Secret } from '../core/redact.ts';
import { isSecretFile } from '../core/secret-files.ts';
import { secretsInFile } from './scan.ts';

/** Of one file's lines. More than an output keeps, and quick to scan. */
const MAX_CHARACTERS = 32_000;

const filePatch = /^diff --(?:git|cc) .*?(?<path>[^\s"]+)"?\n(?:.*\n){0,6}?(?<hunks>@@.*(?:\n(?:[-+ @\\].*|$))*)/gm;
const shownFile = /\bgit\b.{0,100}? (?:show|cat-file) .{0,100}?\S*:(?<path>[^\s;|&'"]+)/;

/** The secrets in the patches of secret files, and in what `git show REV:FILE` printed. `text` is a command, and then its output. */
export function secretsInGitOutput(text: string): Secret[] {
  const scan = (path: string, content: string) =>
    isSecretFile(path) ? secretsInFile(basename(path), Buffer.from(content.slice(0, MAX_CHARACTERS)), 'secrets') : [];
  const patches = text.includes('\ndiff --') ? [...text.matchAll(filePatch)] : [];
  const lineEnd = text.indexOf('\n');
  const shown = shownFile.exec(text.slice(0, lineEnd))?.groups?.path;
  return [
    ...patches.flatMap(({ groups: { path = '', hunks = '' } = {} }) =>
      scan(path, hunks.replace(/^(@@.*?@@ ?|\\.*|.)/gm, '')),
    ),
    ...(shown ? scan(shown, text.slice(lineEnd + 1)) : []),
  ];
}
