// Draws an emulator's screen as a picture of a terminal window.

export const themes = {
  dark: {
    background: '#16181d',
    foreground: '#d7dae0',
    palette: ['#3b4048', '#f07178', '#98c379', '#e5c07b', '#61afef', '#c792ea', '#56c7d6', '#d7dae0'],
  },
  light: {
    background: '#ffffff',
    foreground: '#24292f',
    palette: ['#24292f', '#cf222e', '#116329', '#9a6700', '#0969da', '#8250df', '#1b7c83', '#6e7781'],
  },
};

const CELL = { width: 9, height: 19 };
const MARGIN = 14;
const FONT = `font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="15"`;
const DIM = 0.55;

// Fonts leave gaps between rows, so frames and blocks are drawn as shapes, in units of half a cell.
const strokes = {
  '─': 'M0 1H2',
  '│': 'M1 0V2',
  '╭': 'M2 1Q1 1 1 1.5V2',
  '╮': 'M0 1Q1 1 1 1.5V2',
  '╰': 'M2 1Q1 1 1 .5V0',
  '╯': 'M0 1Q1 1 1 .5V0',
};
const blocks = { '▀': 'M0 0H2V1H0V0', '▄': 'M0 1H2V2H0V1', '█': 'M0 0H2V2H0V0' };

export function screenToSvg(terminal, theme = themes.dark) {
  const buffer = terminal.buffer.active;
  const paths = new Map();
  const texts = [];
  const addPath = (style, shape, x, y) => paths.set(style, (paths.get(style) ?? '') + placed(shape, x, y));

  for (let y = 0; y < terminal.rows; y++) {
    let run;
    for (let x = 0; x < terminal.cols; x++) {
      const cell = buffer.getLine(buffer.baseY + y).getCell(x);
      const character = cell.getChars();
      const { ink, paper } = coloursOf(cell, theme);
      const opacity = cell.isDim() ? ` opacity="${DIM}"` : '';
      if (paper !== theme.background) addPath(`fill="${paper}"`, blocks['█'], x, y);
      if (strokes[character]) addPath(`fill="none" stroke="${ink}"${opacity}`, strokes[character], x, y);
      else if (blocks[character]) addPath(`fill="${ink}"${opacity}`, blocks[character], x, y);
      else if (character.trim()) {
        const style = `fill="${ink}"${opacity}${fontOf(cell)}`;
        // A word to an element, and any other character alone, keeps the grid in a font of another width.
        const ascii = /^[!-~]$/.test(character);
        if (!ascii || run?.style !== style || run.end !== x) {
          run = { style, x, y, text: '' };
          texts.push(run);
        }
        run.text += character;
        run.end = ascii ? x + 1 : undefined;
      }
    }
  }
  addPath(`fill="${theme.foreground}" opacity="0.7"`, 'M0 0H.4V2H0V0', buffer.cursorX, buffer.cursorY);

  const width = terminal.cols * CELL.width + 2 * MARGIN;
  const height = terminal.rows * CELL.height + 2 * MARGIN;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">`,
    `<rect width="${width}" height="${height}" rx="10" fill="${theme.background}"/>`,
    `<g transform="translate(${MARGIN} ${MARGIN})" ${FONT}>`,
    ...[...paths].map(([style, shape]) => `<path ${style} d="${shape}"/>`),
    ...texts.map(
      ({ style, x, y, text }) =>
        `<text x="${x * CELL.width}" y="${y * CELL.height + 14}" ${style}>${escaped(text)}</text>`,
    ),
    '</g></svg>\n',
  ].join('\n');
}

function placed(shape, column, row) {
  const x = (units) => +((column + units / 2) * CELL.width).toFixed(1);
  const y = (units) => +((row + units / 2) * CELL.height).toFixed(1);
  return shape.replace(/([A-Z])([^A-Z]+)/g, (_, command, numbers) => {
    const scaled = numbers.split(' ').map((units, at) => (command === 'V' || at % 2 ? y : x)(Number(units)));
    return command + scaled.join(' ');
  });
}

function coloursOf(cell, theme) {
  const colour = (value, rgb) => (rgb ? `#${value.toString(16).padStart(6, '0')}` : paletteColour(value, theme));
  const ink = cell.isFgDefault() ? theme.foreground : colour(cell.getFgColor(), cell.isFgRGB());
  const paper = cell.isBgDefault() ? theme.background : colour(cell.getBgColor(), cell.isBgRGB());
  return cell.isInverse() ? { ink: paper, paper: ink } : { ink, paper };
}

/** xterm's 256 colours: the theme's, a cube of 6 levels, and greys. */
function paletteColour(index, { palette }) {
  if (index === 8) return '#7f848e';
  if (index < 16) return palette[index % 8];
  const cube = [36, 6, 1].map((step) => Math.floor((index - 16) / step) % 6).map((level) => level && 55 + 40 * level);
  return `rgb(${index < 232 ? cube : Array(3).fill(8 + 10 * (index - 232))})`;
}

const fontOf = (cell) =>
  (cell.isBold() ? ' font-weight="bold"' : '') +
  (cell.isItalic() ? ' font-style="italic"' : '') +
  (cell.isUnderline() ? ' text-decoration="underline"' : '');

const escaped = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
