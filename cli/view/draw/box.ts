import { joinFitting, shorten, widthOf } from '../text.ts';
import { dim, type Style } from '../theme.ts';
import { type Area, type Canvas, inset } from '../tty/canvas.ts';

export interface Box {
  border?: Style;
  /** In the top edge, left and right. */
  title?: string;
  note?: string;
  /** In the bottom edge, left and right. The last hints are left out if they do not fit. */
  footer?: string;
  hints?: string[];
}

/** Draws a frame, and returns the area inside it. */
export function drawBox(canvas: Canvas, area: Area, box: Box): Area {
  const { border = dim, title = '', note = '', footer = '', hints = [] } = box;
  const { x, y, width, height } = area;
  const inside = inset(area, 2, 1);
  if (height < 2) return inside;

  const room = (beside: string) => width - 6 - (beside ? widthOf(beside) + 3 : 0);
  const edge = (start: string, left: string, right: string, end: string) => {
    const [before = '', after = ''] = [shorten(left, room('')), right].map((label) => label && ` ${label} `);
    const line = '─'.repeat(Math.max(0, width - 4 - widthOf(before) - widthOf(after)));
    return border(`${start}─`) + before + border(line) + after + border(`─${end}`);
  };
  canvas.put({ x, y, width, height: 1 }, [edge('╭', title, joinFitting([note], room(title)), '╮')]);
  canvas.put({ x, y: y + height - 1, width, height: 1 }, [edge('╰', footer, joinFitting(hints, room(footer)), '╯')]);
  const side = Array<string>(inside.height).fill(border('│'));
  for (const column of [x, x + width - 1]) canvas.put({ ...inside, x: column, width: 1 }, side);
  return inside;
}
