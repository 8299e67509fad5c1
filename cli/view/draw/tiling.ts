import type { Area } from '../tty/canvas.ts';

/** Three terminals stand in a row only if each is left this wide. */
const MIN_COLUMN = 50;

/** Up to four areas that fill one, a column apart. */
export function tiling(area: Area, count: number): Area[] {
  const columns = count === 3 && area.width >= 3 * MIN_COLUMN ? 3 : Math.min(count, 2);
  const edge = (size: number, at: number, of: number) => Math.round((size * at) / of);
  return Array.from({ length: count }, (_, at) => {
    const column = at % columns;
    const [row, rows] = [Math.floor(at / columns), Math.ceil((count - column) / columns)];
    const [x, y] = [edge(area.width + 1, column, columns), edge(area.height, row, rows)];
    const [width, height] = [edge(area.width + 1, column + 1, columns) - x - 1, edge(area.height, row + 1, rows) - y];
    return { x: area.x + x, y: area.y + y, width, height };
  });
}
