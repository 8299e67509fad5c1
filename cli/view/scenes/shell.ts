import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../../../base/errors.ts';
import { visibleLine } from '../../../base/visible.ts';
import { caller } from '../../client/connect.ts';
import { documentOf } from '../draw/document.ts';
import { Pager } from '../pager.ts';
import { Tile } from '../panes/tile.ts';
import { chop, clamp, clean, shorten } from '../text.ts';
import type { View } from '../view.ts';
import { TerminalScene } from './terminal.ts';

/** A command that is over sooner never gets the window. */
const QUICK_MS = 300;
const MAX_NAME = 30;

/** Runs the command after `!` in a real terminal. The transcript has its result, unless that is `hidden`. */
export async function runShell(
  view: View,
  conversation: string,
  { command, hidden }: { command: string; hidden: boolean },
): Promise<void> {
  if (!command) throw new UsageError('Put a command after the !, as in !git status.');
  const { link, stage } = view;
  const { width, height } = stage.tty.size;
  const size = { cols: clamp(width, 2, 1000), rows: clamp(height - 1, 1, 1000) };
  const { address: terminal } = await link.call('shell.start', { conversation, command, size, caller: caller() });
  const finished = link.call('shell.finish', { terminal, hidden });
  const name = `!${shorten(visibleLine(command), MAX_NAME)}`;

  if (!(await Promise.race([finished, sleep(QUICK_MS)]))) {
    const end = () => void link.call('terminal.close', { terminal, caller: caller() }).catch(() => {});
    const scene = new TerminalScene(view, [new Tile(view, terminal, 'shared', name)], 'end it', end);
    stage.push(scene);
    await finished.finally(() => stage.remove(scene));
  }
  const { output, exit_code } = await finished;
  const figures = exit_code === null ? 'ended' : `exit ${exit_code}`;
  view.say(hidden && !output ? `${name}: ${figures}` : '');
  if (hidden && output)
    stage.push(new Pager(view, [{ title: name, figures, document: documentOf(clean(output).split('\n'), chop) }]));
}
