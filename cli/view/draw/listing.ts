import { visibleLine } from '../../../base/visible.ts';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import type { TerminalInfo } from '../../../protocol/shapes/terminal.ts';
import { cost } from '../../print/format.ts';
import { labelOf } from '../state/board.ts';
import type { Changes } from '../state/changes.ts';
import { needsPerson, placeOf, type Row } from '../state/listing.ts';
import { clamp, pad, shorten, widthOf } from '../text.ts';
import { accent, bad, bold, dim, good, magenta, plain, warn } from '../theme.ts';
import type { Canvas } from '../tty/canvas.ts';
import { changeTotals, runMark, spinner } from './status.ts';

/** The cells of a row. Those from `branch` on are left out, last first, if the row is narrow. */
interface Cells {
  mark: string;
  name: string;
  doing: string;
  facts: [branch: string, changes: string, cost: string];
}

const MAX_BRANCH = 16;
const MIN_DOING = 16;

/** The rows that are on the screen, with their columns aligned. */
export function listingLines(
  canvas: Canvas,
  rows: Row[],
  selected: string | undefined,
  changes: Changes,
  width: number,
): string[] {
  const cells = rows.map((row) => {
    if (row.type === 'terminal') return terminalCells(canvas, row.info, placeOf(row.board, row.info.cwd));
    return row.type === 'conversation' ? conversationCells(canvas, row, changes) : undefined;
  });
  const widest = (cell: (each: Cells) => string) =>
    Math.max(0, ...cells.map((each) => (each ? widthOf(cell(each)) : 0)));
  const nameWidth = clamp(
    widest(({ name }) => name),
    8,
    Math.round(width * 0.3),
  );
  const factWidths = [0, 1, 2].map((at) => widest(({ facts }) => facts[at] ?? ''));
  const doingWidth = () => factWidths.reduce((room, each) => room - (each && each + 2), width - nameWidth - 6);
  while (factWidths.length > 0 && doingWidth() < MIN_DOING) factWidths.pop();

  return rows.map((row, at) => {
    const isSelected = row.key === selected;
    const pointer = isSelected ? bold(accent('❯')) : ' ';
    if (row.type === 'heading') return bold(magenta(shorten(visibleLine(row.title), width)));
    if (row.type === 'older') return `${pointer} ${(isSelected ? accent : dim)(`… ${row.count} older`)}`;
    const { mark = '', name = '', doing = '', facts = [] } = cells[at] ?? {};
    const cell = (text: string, room: number) => pad(shorten(text, room), room);
    const named = (isSelected ? accent : plain)((isSelected || needsPerson(row) ? bold : plain)(cell(name, nameWidth)));
    const rest = factWidths.flatMap((room, column) => (room ? cell(facts[column] ?? '', room) : []));
    return [`${pointer} ${mark} ${named}`, cell(doing, doingWidth()), ...rest].join('  ');
  });
}

function conversationCells(
  canvas: Canvas,
  { info, depth, board }: Row & { type: 'conversation' },
  changes: Changes,
): Cells {
  const { kind, name, model, branch, usage, unread, status } = info;
  // A fork has the title of its parent, and differs in its model.
  const label =
    kind === 'fork' && depth > 0
      ? (name ?? model)
      : info.started === null && !name && !info.title
        ? 'new'
        : labelOf(info);
  const totals = changes.of(board.link, info);
  return {
    mark: unread && status === 'done' ? accent('●') : runMark(canvas, info),
    name: (depth > 0 ? `${'  '.repeat(depth - 1)}└ ` : '') + visibleLine(label),
    doing: doingOf(info),
    facts: [
      dim(shorten(visibleLine(branch ?? ''), MAX_BRANCH)),
      totals?.files ? changeTotals(totals) : '',
      usage.cost ? dim(cost(usage.cost)) : '',
    ],
  };
}

function doingOf({ kind, status, activity, unread }: ConversationInfo): string {
  if (kind === 'race') return (status === 'waiting' ? warn : dim)(`race, ${status}`);
  const text = visibleLine(activity);
  if (status === 'waiting') return warn(text.replace(/^(approve|answer) \S+ /, ''));
  return (status === 'failed' ? bad : unread ? plain : dim)(
    status === 'done' ? text.replace(/\*\*|`|^#+ /g, '') : text,
  );
}

function terminalCells(canvas: Canvas, { name, state, status, foreground, rerun }: TerminalInfo, place: string): Cells {
  const cells = (mark: string, doing: string): Cells => ({ mark, name: visibleLine(name), doing, facts: ['', '', ''] });
  if (rerun) return cells(warn('!'), dim(`ended by a reboot: ${visibleLine(rerun.join(' '))}`));
  const program = visibleLine(status?.app ?? foreground ?? '');
  const said = `${program} ${status?.state}${status?.message ? `: ${visibleLine(status.message)}` : ''}`.trim();
  if (status?.state === 'blocked') return cells(warn('◆'), warn(said));
  if (status?.state === 'working') return cells(accent(spinner(canvas)), dim(said));
  if (status?.state === 'done') return cells(good('✓'), dim(said));
  if (status?.state === 'error') return cells(bad('✗'), bad(said));
  if (state === 'exited') return cells(dim('■'), dim('exited'));
  return cells(state === 'idle' ? dim('○') : accent('▸'), dim(`${program} in ${visibleLine(place)}`.trim()));
}
