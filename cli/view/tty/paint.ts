import { visible, visibleLine } from '../../../base/visible.ts';
import { STYLE } from '../../print/cells.ts';
import { shorten } from '../text.ts';
import type { Canvas, InputModes, Patch } from './canvas.ts';
import { extendKeys } from './keys.ts';
import { statusReport } from './signals.ts';

const inputModes = ['application_cursor', 'application_keypad', 'mouse'] as const;
const mouseModes = { x10: 9, vt200: 1000, drag: 1002, any: 1003 };

/** The escape sequences that turn one canvas into the next. Unchanged rows cost nothing. */
export function paint(next: Canvas, previous: Canvas | undefined): string {
  const sameSize = previous?.width === next.width && previous.height === next.height;
  let output = next.rows.map((row, y) => paintRow(y, row, sameSize ? previous.rows[y] : undefined)).join('');

  const { cursor } = next;
  if (output || cursor?.x !== previous?.cursor?.x || cursor?.y !== previous?.cursor?.y) {
    // Mode 2026 makes a terminal show the whole change at once.
    output = `\x1b[?2026h\x1b[?25l${output}${cursor ? `${moveTo(cursor.x, cursor.y)}\x1b[?25h` : ''}\x1b[?2026l`;
  }
  if (next.title !== previous?.title) output += `\x1b]2;${visibleLine(next.title)}\x07`;
  if (statusReport(next.status) !== statusReport(previous?.status)) output += statusReport(next.status);
  const extended = next.keyboard !== 'program';
  if (!previous || extended !== (previous.keyboard !== 'program')) output += extendKeys(extended);
  const sameModes = inputModes.every((mode) => next.modes[mode] === previous?.modes[mode]);
  return sameModes ? output : output + setModes(next.modes);
}

export function setModes({ application_cursor, application_keypad, mouse }: InputModes): string {
  const mouseOff = Object.values(mouseModes).map((mode) => `\x1b[?${mode}l`);
  return [
    application_cursor ? '\x1b[?1h' : '\x1b[?1l',
    application_keypad ? '\x1b=' : '\x1b>',
    ...mouseOff,
    mouse === 'none' ? '\x1b[?1006l' : `\x1b[?${mouseModes[mouse]}h\x1b[?1006h`,
  ].join('');
}

const moveTo = (x: number, y: number) => `\x1b[${y + 1};${x + 1}H`;

function paintRow(y: number, row: Patch[], before: Patch[] | undefined): string {
  const sameLayout =
    before?.length === row.length && row.every(({ x, width }, at) => x === before[at]?.x && width === before[at].width);
  if (!sameLayout) return `${moveTo(0, y)}\x1b[2K${row.map((patch) => paintPatch(y, patch)).join('')}`;
  return row.map((patch, at) => (patch.text === before[at]?.text ? '' : paintPatch(y, patch))).join('');
}

/** Each patch is placed by column, so a character that the terminal measures otherwise cannot shift its neighbours. */
function paintPatch(y: number, { x, width, text }: Patch): string {
  return `${moveTo(x, y)}\x1b[${width}X${shorten(stylesOnly(text), width, '')}\x1b[0m`;
}

/** The last line of defence: whatever a pane lets through, only colours and styles reach the terminal. */
const stylesOnly = (text: string): string =>
  text
    .split(STYLE)
    .map((part, at) => (at % 2 ? part : visible(part).replace(/[\t\n]/g, ' ')))
    .join('');
