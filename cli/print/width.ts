import stringWidth from 'string-width';

const SGR = /(\x1b\[[\d;]*m)/;

export { stringWidth as widthOf };

/** One line, which may be coloured, cut with an ellipsis to at most `width` columns. */
export function truncate(line: string, width: number): string {
  if (stringWidth(line) <= width) return line;
  let room = width - 1;
  const parts = line.split(SGR).map((part) => {
    if (SGR.test(part)) return part;
    let kept = '';
    for (const character of part) {
      if (room < 0) break;
      room -= stringWidth(character);
      kept += room < 0 ? '…' : character;
    }
    return kept;
  });
  return width > 0 ? parts.join('') : '';
}

export const pad = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - stringWidth(text)));
