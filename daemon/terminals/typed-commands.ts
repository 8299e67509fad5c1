// Keys that reach a shell are commands, whichever shell that is and however many calls they take.

import { AgtError } from '../../base/errors.ts';
import type { HostTerminal, Inspection } from '../../protocol/host.ts';
import type { Core } from '../core/core.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { rulesOf } from '../policy/rules/rules.ts';
import { linesTyped } from '../shell/line-editor.ts';
import { isShell } from '../shell/wrappers.ts';
import { MAIN } from './addresses.ts';
import { decodeKeys } from './keys.ts';

/** How far back the start of a line is looked for. That is some 100 calls. */
const MAX_ENTRIES = 400;

/** Programs that usually have a shell behind them. */
const carrier = /^(tmux|screen|zellij|ssh|mosh|su$|sudo|doas|script$|docker|podman|kubectl|nsenter|busybox|nix-shell)/;
/** The end of a prompt such as `me@box:~$ `. Not psql's `db=# `, a comment, or a REPL's `>>> `. */
const prompt = /^[^\n]{0,200}?(?:[$❯]|[\w~/\]]#|[a-z~/\]] ?%)(?: |$)/;
/** Keys that end a program, so that the rest goes to the shell behind it. */
const quitting = /(?:^|[\r\x1b])(?::[wqxa]+!?|\\q|\.?(?:exit|quit)(?:\(\))?;?|q|ZZ)\r|[\x03\x04\x1a]/;
const pager = /^(less|more|man|git|h?top)$/;
const recalling = /[\x10\x12\x0e]|\x1b[[O][AB]/;
const entering = /[\r\n\x0f]/;

/** The shell text that these keys may amount to: none if they go to another program, and several if it is unsure. */
export function commandsTyped(core: Core, call: ToolCall, { terminal, screen }: Inspection, keys: string): string[] {
  const name = terminal.foreground?.name ?? '';
  // A multiplexer's status line comes after the prompt.
  const lastLines = screen
    .split('\n')
    .filter((line) => line.trim())
    .slice(carrier.test(name) ? -2 : -1);
  const promptLine = lastLines.findLast((line) => prompt.test(line));
  if (!mayReachShell(terminal) && !promptLine) {
    const quit = quitting.exec(keys) ?? (pager.test(name) ? /^q/.exec(keys) : null);
    return quit ? scriptsOf([keys.slice(quit.index + quit[0].length)]) : [];
  }

  const entersRecalled = entering.test(keys.slice(keys.search(recalling))) && recalling.test(keys);
  if (entersRecalled && (promptLine || !terminal.foreground || isShell(name)) && isGuarded(core, call)) {
    throw new AgtError(
      "Nothing was typed: the person's rules must see a line from the history before it runs. Send Enter in a call of its own.",
    );
  }
  // After its prefix key a multiplexer takes the next one for itself.
  const prefixed = name.startsWith('tmux') ? /\x02./gs : name === 'screen' ? /\x01./gs : undefined;
  const earlier = unfinishedCalls(core, call);
  // Some of the earlier keys may have gone to another program. The screen tells which are on the line.
  const starts = earlier.map((_, at) => earlier.slice(at).join(''));
  const shown = starts.find((start) => isOnScreen(linesTyped(start).at(-1) ?? '', screen));
  const filledIn =
    /\t/.test(starts[0] ?? '') || recalling.test(starts[0] ?? '') ? promptLine?.replace(prompt, '') : undefined;
  const readings = [starts[0], shown, filledIn, ''].flatMap((start) => (start === undefined ? [] : start + keys));
  return scriptsOf(prefixed ? readings.map((each) => each.replace(prefixed, '\x03')) : readings);
}

/** What a program does not read stays in the terminal, and the shell takes it once the program has ended. */
const mayReachShell = ({ foreground, state }: HostTerminal) =>
  !foreground || state === 'running' || isShell(foreground.name) || carrier.test(foreground.name);

const scriptsOf = (readings: string[]) =>
  [...new Set(readings.map((keys) => linesTyped(keys).join('\n').trim()))].filter(Boolean);

function isGuarded(core: Core, { scope, hooks }: ToolCall): boolean {
  const { deny, ask } = rulesOf(core, scope);
  return (
    Boolean(hooks?.guardsBash) ||
    [deny, ask].some((rules) => rules.ofKind('command').length + rules.ofKind('path').length > 0)
  );
}

/** Spaces are left out, since a long line wraps. */
function isOnScreen(line: string, screen: string): boolean {
  const squeeze = (text: string) => text.replace(/[^\S\n]/g, '');
  let above = '';
  return squeeze(screen)
    .split('\n')
    .some((row) => {
      above += row;
      return above.endsWith(squeeze(line));
    });
}

/** The keys that earlier calls have typed into this call's terminal since the last line ended, a string for each call. */
function unfinishedCalls({ store }: Core, { id, input, scope }: ToolCall): string[] {
  const typed: string[] = [];
  const done = new Set<number>();
  let left = MAX_ENTRIES;
  for (const entry of store.entries.backwards(scope.conversation.head)) {
    if (left-- === 0) break;
    if (entry.type === 'tool_result' && !entry.error) done.add(entry.call);
    if (entry.type !== 'tool_call' || entry.id >= id || !done.has(entry.id)) continue;
    if ((entry.input.terminal || MAIN) !== (input.terminal || MAIN)) continue;
    if (entry.effect === 'command') break;
    if (entry.effect !== 'keys') continue;
    // A line goes on after a backslash, a pipe, `&&` or `||`.
    const [rest = '', ...ended] = decodeKeys(String(entry.input.input ?? ''))
      .split(/(?<![\\|]|&&)\r|\x03/)
      .reverse();
    if (rest) typed.unshift(rest);
    if (ended.length > 0) break;
  }
  return typed;
}
