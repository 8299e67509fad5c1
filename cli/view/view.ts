import { messageOf } from '../../base/errors.ts';
import type { Board } from './state/board.ts';
import type { Link } from './state/link.ts';
import { clean, styleEach, wrap } from './text.ts';
import { accent, bad, dim, type Style, warn } from './theme.ts';
import { type Input, pressed } from './tty/input.ts';
import type { Stage } from './tty/stage.ts';

/** A note is a line or two; this leaves room for a list of files. */
const MAX_NOTE_ROWS = 6;

/** What the views of all machines share. */
export interface Desk {
  stage: Stage;
  /** `terminal` takes a terminal's keyboard, or gives it up. `menu` is for the terminals on the screen. */
  keys: { terminal: string; menu: string };
  readOnly: boolean;
  boards: Board[];
  /** The conversations and terminals that the person has before them. */
  inSight: string[];
  note?: { text: string; style: Style };
  goHome(): void;
}

/** What the scenes of one machine share. */
export class View {
  readonly stage: Stage;
  readonly readOnly: boolean;
  /** Something waits for a person in a scene that may not be on top. */
  needsPerson = false;
  #progress?: string;

  constructor(
    readonly desk: Desk,
    readonly link: Link,
    readonly board: Board,
  ) {
    ({ stage: this.stage, readOnly: this.readOnly } = desk);
    link.onState(this.stage.redraw);
    link.on('progress', ({ text }) => {
      this.#progress = text;
      this.say(text);
    });
  }

  get terminalKey(): string {
    return this.desk.keys.terminal;
  }

  /** How many need the person, besides those that they have in sight. */
  needyAlert(inSight = this.desk.inSight): string {
    const { length } = this.desk.boards.flatMap(({ needy }) => needy).filter((id) => !inSight.includes(id));
    return length > 0 ? warn(`◆ ${length} ${length === 1 ? 'needs' : 'need'} you`) : '';
  }

  get linkAlert(): string {
    return { connected: '', reconnecting: warn('↻ reconnecting'), stopped: warn('■ daemon stopped') }[this.link.state];
  }

  get mouseAlert(): string {
    return this.stage.mouseReleased ? accent('select text; Ctrl+T ends') : '';
  }

  /** What a scene that covers the conversation should still tell. */
  get alert(): string {
    return this.linkAlert || (this.needsPerson ? warn('◆ a request waits') : this.mouseAlert || this.needyAlert());
  }

  /** The keys that mean the same in every scene. False for any other. */
  handleCommon(input: Input): boolean {
    const { stage } = this;
    if (pressed(input, 'ctrl+d')) stage.leave();
    else if (pressed(input, 'ctrl+t')) stage.mouseReleased = !stage.mouseReleased;
    else if (pressed(input, 'ctrl+l')) stage.tty.repaint();
    else if (pressed(input, 'ctrl+z')) stage.tty.suspend();
    else return false;
    return true;
  }

  /** Says something until the next key. */
  say(text: string, style: Style = dim): void {
    if (!text && !this.desk.note) return;
    this.desk.note = text ? { text, style } : undefined;
    this.stage.redraw();
  }

  /** Takes down the note, if it is the daemon's word on a slow call. */
  endProgress(): void {
    if (this.desk.note?.text === this.#progress) this.say('');
  }

  noteLines(width: number): string[] {
    if (!this.desk.note) return [];
    return styleEach(this.desk.note.style, wrap(clean(this.desk.note.text), width).slice(0, MAX_NOTE_ROWS));
  }

  /** Shows a failure of `work` as a note, so that it never ends the view. */
  attempt(work: Promise<unknown>): void {
    work.then(this.stage.redraw, (error) => this.say(messageOf(error), bad));
  }
}
