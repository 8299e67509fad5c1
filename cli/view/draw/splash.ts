import { visibleLine } from '../../../base/visible.ts';
import { modeMeanings } from '../../../protocol/modes.ts';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import { shortPath } from '../../print/format.ts';
import { hang, shorten, styleEach, widthOf } from '../text.ts';
import { accent, dim } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';

export const logo = styleEach(accent, ['▄▀▀█ ▄▀▀█ ▄█▄', '▀▄▄█ ▀▄▄█  █▄', '      ▄▄▀']);

/** Centres a block of lines in an area, and returns where. If it is too tall, its top is cut off. */
export function drawCentred(
  canvas: Canvas,
  area: Area,
  lines: string[],
  width = Math.max(...lines.map(widthOf)),
): Area {
  const shown = lines.slice(Math.max(0, lines.length - area.height));
  const x = area.x + Math.max(0, (area.width - width) >> 1);
  const block = {
    x,
    y: area.y + ((area.height - shown.length) >> 1),
    width: Math.min(width, area.width),
    height: shown.length,
  };
  canvas.put(block, shown);
  return block;
}

/** What an empty conversation shows. */
export function drawSplash(canvas: Canvas, area: Area, info: ConversationInfo, terminalKey: string): void {
  const keys = {
    [terminalKey]: 'use its terminal yourself',
    '←': 'home: all conversations and terminals',
    'Ctrl+D': 'detach; the run goes on',
    '/help': 'all keys and commands',
  };
  drawCentred(canvas, area, [
    ...logo,
    '',
    `An agent in ${shorten(visibleLine(shortPath(info.origin ?? info.workspace)), area.width - 12)}`,
    dim(modeMeanings[info.mode]),
    '',
    ...Object.entries(keys).flatMap(([key, action]) => hang(`${key.padEnd(8)} `, [dim(action)])),
  ]);
}
