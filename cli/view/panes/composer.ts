import { type AutocompleteProvider, Editor, ProcessTerminal, TUI } from '@earendil-works/pi-tui';
import { drawBox } from '../draw/box.ts';
import { clean, hang, hint, shorten, widthOf } from '../text.ts';
import { accent, bold, dim, type Style } from '../theme.ts';
import type { Area, Canvas } from '../tty/canvas.ts';
import { type Input, pressed } from '../tty/input.ts';

/** The editor marks its cursor by inverting a cell. The view shows the terminal's own cursor there instead. */
const CURSOR = '\x1b[7m';
const [UP, DOWN, ESCAPE] = ['\x1b[A', '\x1b[B', '\x1b'];

/** Stands in for a tab, which the editor would turn into spaces, and so break a pasted Makefile. */
const TAB = '⇥';
/** A recalled message is laid out whole at every key. */
const MAX_RECALLED = 20_000;

interface Decoration {
  placeholder: string;
  hints: string[];
  border?: Style;
}

/** pi-tui's renderer scrolls inline and cannot draw panes, so it is never started, and the view redraws instead. */
class EditorHost extends TUI {
  constructor(private readonly redraw: () => void) {
    super(new ProcessTerminal());
  }

  override requestRender(): void {
    this.redraw();
  }
}

/**
 * The input: pi-tui's editor, in a frame of ours, with its completions above it. The editor has no API for its wrapped
 * lines or its menu, so `draw` takes its rendering apart. pi-tui is pinned for that: see test/system/private-apis.test.ts.
 */
export class Composer {
  readonly #editor: Editor;
  /** The text that the completions on show were found for. They arrive a moment after the keys. */
  #completed = '';

  constructor(submit: (text: string) => void, redraw: () => void) {
    const host = new EditorHost(redraw);
    const selectList = {
      selectedPrefix: accent,
      selectedText: accent,
      description: dim,
      scrollInfo: dim,
      noMatch: dim,
    };
    this.#editor = new Editor(host, { borderColor: () => '', selectList }, { autocompleteMaxVisible: 8 });
    this.#editor.onSubmit = (text) => submit(text.replaceAll(TAB, '\t'));
  }

  get text(): string {
    return this.#editor.getText();
  }

  fill(text: string): void {
    if (!this.text) this.#set(text);
  }

  /** Has `change` rewrite the whole text, with what its markers stand for. */
  async rewrite(change: (text: string) => Promise<string>): Promise<void> {
    this.#set(await change(this.#editor.getExpandedText().replaceAll(TAB, '\t')));
  }

  #set(text: string): void {
    this.#editor.setText(clean(text.replaceAll('\t', TAB)));
  }

  clear(): void {
    this.#editor.setText('');
  }

  /** A long text shows as a short marker until it is sent. */
  paste(text: string): void {
    this.#editor.handleInput(`\x1b[200~${text.replaceAll('\t', TAB)}\x1b[201~`);
  }

  get completing(): boolean {
    return this.#editor.isShowingAutocomplete();
  }

  completeWith(provider: AutocompleteProvider): void {
    this.#editor.setAutocompleteProvider({
      ...provider,
      getSuggestions: async (lines, ...rest) => {
        const text = lines.join('\n');
        const suggestions = await provider.getSuggestions(lines, ...rest);
        this.#completed = text;
        return suggestions;
      },
    });
  }

  remember(text: string): void {
    if (text.length <= MAX_RECALLED) this.#editor.addToHistory(clean(text.replaceAll('\t', TAB)));
  }

  /** As in readline, Ctrl+D with text ahead of the cursor deletes. Detaching would lose that text. */
  deletes(input: Input): boolean {
    const { line, col } = this.#editor.getCursor();
    return pressed(input, 'ctrl+d') && col < this.#editor.getLines().slice(line).join('\n').length;
  }

  handle(input: Input): void {
    if (input.type === 'paste') this.paste(input.text);
    if (input.type !== 'key') return;
    const isStale = pressed(input, 'enter', 'tab') && this.#completed !== this.text;
    // The editor looks for completions anew only after a character is typed or erased.
    const keepsThem =
      !/^[\x00-\x1f]/.test(input.data) || pressed(input, 'up', 'down', 'ctrl+p', 'ctrl+n', 'enter', 'tab', 'escape');
    if (this.completing && (isStale || !keepsThem)) this.#editor.handleInput(ESCAPE);
    this.#editor.handleInput(pressed(input, 'ctrl+p') ? UP : pressed(input, 'ctrl+n') ? DOWN : input.data);
  }

  /** Draws at the foot of `area`, and returns the rows that it took. */
  draw(canvas: Canvas, area: Area, { placeholder, hints, border }: Decoration): number {
    const width = Math.max(2, area.width - 6);
    const [, ...rendered] = this.#editor.render(width);
    const end = rendered.indexOf('');
    const [lines, completions] = [rendered.slice(0, end), rendered.slice(end + 1)];

    canvas.keyboard = 'message';
    const height = lines.length + 2;
    const box = { ...area, y: area.y + area.height - height, height };
    const inside = drawBox(canvas, box, { border, hints });
    const shown = this.text ? lines.map((line) => line.replace(CURSOR, '')) : [dim(shorten(placeholder, width))];
    canvas.put(inside, hang(`${bold(accent('❯'))} `, shown));
    const menu = completions.length > 0 ? completions.length + 2 : 0;
    if (menu)
      canvas.put(
        drawBox(canvas, { ...box, y: box.y - menu, height: menu }, { hints: [hint('Tab', 'complete')] }),
        completions,
      );

    const row = lines.findIndex((line) => line.includes(CURSOR));
    canvas.cursor = { x: inside.x + 2 + widthOf(lines[row]?.split(CURSOR)[0] ?? ''), y: inside.y + row };
    return height + menu;
  }
}
