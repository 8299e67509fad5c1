import { dirname } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import { usualCredentials } from '../core/credential-paths.ts';
import type { Scope } from '../core/scope.ts';
import { below, type FileView, isSandboxed, ownDirectories, shownWorkspace, viewMounts } from './locate.ts';
import { realPath, tryLstat } from './mounts.ts';

/** How many characters of output to search. The cause of a failure is usually near the end. */
const TAIL = 8000;

const unwritable = /read-only file system|\bEROFS\b|device or resource busy|\bEBUSY\b/i;
const offline =
  /could(?: not|n't) resolve (host|proxy|')|temporary failure (in name resolution|resolving)|name or service not known|network is unreachable|EAI_AGAIN|ENOTFOUND|ENETUNREACH|getaddrinfo|failed to lookup address|dns error|dial (tcp|udp)|UnknownHostException/i;
const refused = /connection refused|ECONNREFUSED|(failed|unable|could(?: not|n't)) (to )?connect/i;
const privileged = /no new privileges|sudo: .*(owned by uid|must be setuid)|operation not permitted|\bEPERM\b/i;
const service =
  /docker daemon|docker\.sock|connect to bus|authentication agent|daemon cannot start|[\s"'](\/var)?\/run\//i;
const missing = /no such file|ENOENT|not found|cannot (access|open)/i;

/** The sandbox restriction that most likely made a command fail with this output, if any. */
export function likelyCause({ config }: Pick<Scope, 'config'>, output: string): string | undefined {
  const lines = output.slice(-TAIL).split('\n');
  const said = (...patterns: RegExp[]) => lines.some((line) => patterns.every((pattern) => pattern.test(line)));
  const { network, hidden } = config.sandbox;
  const namesHidden = (line: string) =>
    missing.test(line) && [...usualCredentials, ...hidden].some((path) => line.includes(path.replace(/^~/, '')));

  if (said(unwritable, /\.git\b/)) return '.git is read-only';
  if (said(unwritable, /unable to (unlink|create)/))
    return 'settings, hooks and what an Edit rule denies are read-only, so git left those files as they were. Do not commit them so: check them out outside the sandbox';
  if (said(unwritable))
    return 'only the workspace and /tmp are writable, and not the settings, hooks and hook scripts there, nor what a deny rule covers';
  if (network === false && said(offline)) return 'there is no network';
  if (network !== true && said(offline)) return 'only a program that uses the proxy in HTTPS_PROXY has a network';
  if (said(service)) return "the machine's services and sockets are out of reach";
  if (network !== true && said(refused)) return 'localhost has only the servers started inside it';
  if (said(privileged)) return 'programs have no special privileges';
  if (lines.some(namesHidden)) return 'that path is hidden';
  return undefined;
}

/** `git stash` fails without a word when it cannot write, and speaks when it works. A pipe can hide its exit code. */
export const isFailedStash = (command: string, output: string): boolean =>
  output.trim() === '' && /^git stash\b(?!.* (list|show|-q|--quiet)\b)[^>]*(2>&1[^>]*)?$/.test(command);

/** The only messages that count as a failure when the exit code is 0. */
const unmistakable =
  /: read-only file system|unable to unlink .*: device or resource busy|code EROFS|could not resolve host|failure (in name resolution|resolving)|EAI_AGAIN/i;

/** The lines that tell of a failure whose exit code was lost, as in `npm install 2>&1 | tail`, or that git passes over. */
export function maskedFailure(command: string, output: string): string {
  if (!/[|;\n]|\bgit /.test(command.trim()) || unmistakable.test(command)) return '';
  const lines = output.slice(-TAIL).split('\n');
  return lines.filter((line) => unmistakable.test(line)).join('\n');
}

/** Whether a path under `/tmp`, or its directory, is on the machine and not in the sandbox. */
export function isInMachineTmp(conversation: FileView, path: string): boolean {
  if (!path.startsWith('/tmp/') || isWithin(shownWorkspace(conversation), path)) return false;
  const real = realPath(viewMounts(conversation, isSandboxed(conversation)), path);
  const isOnlyOutside = (there: string, here: string) => tryLstat(there) !== undefined && tryLstat(here) === undefined;
  return isOnlyOutside(path, real) || isOnlyOutside(dirname(path), dirname(real));
}

/** Whether a write to the sandbox's `/tmp` is meant for a directory in the machine's, where it would never show. */
export function isInMachineDirectory(conversation: FileView, path: string): boolean {
  const top = /^\/tmp\/[^/]+(?=\/)/.exec(path)?.[0];
  const own = ownDirectories(conversation, false);
  if (!top || below(own, path) !== undefined || !tryLstat(top)?.isDirectory()) return false;
  return own.some((directory) => isWithin(top, directory)) || isInMachineTmp(conversation, top);
}

/** Whether the output reports a missing path that exists in the machine's `/tmp` but not in the sandbox's. */
export function missesMachineTmp(conversation: FileView, output: string): boolean {
  const lines = output.slice(-TAIL).split('\n');
  const paths = lines
    .filter((line) => missing.test(line))
    .flatMap((line) => line.match(/(?<![\w/.])\/tmp\/[^\s'"’:]+/g) ?? []);
  return paths.some((path) => isInMachineTmp(conversation, path));
}
