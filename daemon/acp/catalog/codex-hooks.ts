// Codex runs a hook only if the hash of its definition is on record, under a key that says where it is defined.
import { createHash } from 'node:crypto';
import { basename, dirname } from 'node:path';
import { parse } from 'smol-toml';
import { attempt } from '../../../base/errors.ts';
import { quote } from '../../../base/shell-quote.ts';
import { followLinks } from '../../../system/links.ts';
import { isWithin } from '../../../system/paths.ts';
import { fieldsOf, listOf, readSettings } from '../settings.ts';

/** agt's hook waits for a person, and Codex runs a call whose hook has timed out. */
const HOOK_SECONDS = 30 * 24 * 3600;
/** Codex's own default. */
const USUAL_SECONDS = 600;

/** Runs the command `$2` for at most `$1` seconds, and turns any failure into a refusal. */
const BLOCK_ON_FAILURE = `timeout -k 1 "$1" bash -c "$2"; code=$?; [ $code = 0 ] && exit
[ $code = 2 ] || echo "This guard failed in agt's sandbox, with code $code, so the call is refused: $2" >&2; exit 2`;

interface Guard {
  matcher: unknown;
  command: string;
  timeout: number;
  statusMessage?: unknown;
}

/** The keys are sorted, as the hash needs them. */
const groupOf = ({ matcher, command, statusMessage, timeout }: Guard) => ({
  hooks: [{ async: false, command, statusMessage, timeout, type: 'command' }],
  matcher,
});

function hashOf(guard: Guard): string {
  const definition = JSON.stringify({ event_name: 'pre_tool_use', ...groupOf(guard) });
  return `sha256:${createHash('sha256').update(definition).digest('hex')}`;
}

/** The guards that Codex would run in this workspace, by their keys. `config` is the person's, from the directory `home`. */
export function trustedGuards(config: Record<string, unknown>, home: string, workspace: string): [string, Guard][] {
  const applies = (folder: string) =>
    followLinks(folder) === followLinks(home) ||
    (basename(folder) === '.codex' && isWithin(dirname(folder), workspace));
  return Object.entries(fieldsOf(fieldsOf(config.hooks).state)).flatMap(([key, record]): [string, Guard][] => {
    const [, file, groupAt, hookAt] = /^(\/.+):pre_tool_use:(\d+):(\d+)$/.exec(key) ?? [];
    const { enabled, trusted_hash } = fieldsOf(record);
    if (!file || enabled === false || !applies(dirname(file))) return [];
    const settings = attempt(() => readSettings(file, file.endsWith('.toml') ? parse : JSON.parse));
    const { matcher, hooks } = listOf(fieldsOf(settings?.hooks).PreToolUse)[Number(groupAt)] ?? {};
    const { command, statusMessage, timeout = USUAL_SECONDS } = listOf(hooks)[Number(hookAt)] ?? {};
    const guard = { matcher, command: String(command), statusMessage, timeout: Number(timeout) };
    return hashOf(guard) === trusted_hash ? [[key, guard]] : [];
  });
}

/** The `hooks` setting for one process: agt's own hook, and in place of each of `guards` one that refuses if it fails. */
export function hooksSetting(own: Omit<Guard, 'timeout'>, guards: [string, Guard][]) {
  const blocking = guards.map(([, guard]) => ({
    ...guard,
    command: ['sh', '-c', BLOCK_ON_FAILURE, 'sh', String(guard.timeout), guard.command].map(quote).join(' '),
    timeout: HOOK_SECONDS,
  }));
  const all = [{ ...own, timeout: HOOK_SECONDS }, ...blocking];
  const state = Object.fromEntries([
    ...guards.map(([key]) => [key, { enabled: false }]),
    ...all.map((guard, at) => [`/<session-flags>/config.toml:pre_tool_use:${at}:0`, { trusted_hash: hashOf(guard) }]),
  ]);
  return { PreToolUse: all.map(groupOf), state };
}
