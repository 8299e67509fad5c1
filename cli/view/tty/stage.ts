import type { ProgramStatus } from '../../../protocol/shapes/terminal.ts';
import { Canvas } from './canvas.ts';
import { type Input, pressed } from './input.ts';
import { Tty } from './tty.ts';

/** Something that fills the window and has the keyboard. */
export interface Scene {
  draw(canvas: Canvas): void;
  /** Returns 'passed on' for input sent to a terminal, which needs no redraw until its echo comes. */
  handle(input: Input): 'passed on' | undefined;
  /** Called once it has left the stage. */
  close?(): void;
}

/** About 60 draws a second, as many as a display shows. */
const FRAME_MS = 16;
/** However slow a draw is, drawing takes at most this share of the time. */
const DRAWING_SHARE = 1 / 3;

const MAX_HELD = 100_000;

/** Shows the top of a stack of scenes, and draws only when something has changed. */
export class Stage {
  /** The mouse is left to the person's terminal, for selecting text. */
  mouseReleased = false;
  title = 'agt';
  status?: ProgramStatus;
  readonly tty = new Tty(
    (input) => this.#guarded(() => this.#handle(input)),
    () => this.redraw(),
  );
  readonly #scenes: Scene[] = [];
  #held?: Input[];
  #timer?: NodeJS.Timeout;
  #immediate?: NodeJS.Immediate;
  #nextFrame = 0;
  #running?: { resolve(): void; reject(error: unknown): void };

  /** Settles when the last scene has left, with the person's terminal as it was. */
  async run(scene: Scene): Promise<void> {
    try {
      await new Promise<void>((resolve, reject) => {
        this.#running = { resolve, reject };
        this.#scenes.push(scene);
        this.tty.open();
      });
    } finally {
      this.#running = undefined;
      clearTimeout(this.#timer);
      this.tty.close();
      for (const left of this.#scenes.splice(0).reverse()) left.close?.();
    }
  }

  get top(): Scene | undefined {
    return this.#scenes.at(-1);
  }

  push(scene: Scene): void {
    this.#scenes.push(scene);
    this.redraw();
  }

  /** Puts it in place of all the others. */
  replace(scene: Scene): void {
    for (const left of this.#scenes.splice(0, Number.POSITIVE_INFINITY, scene).reverse()) left.close?.();
    this.redraw();
  }

  remove(scene: Scene): void {
    if (!this.#scenes.includes(scene)) return;
    this.#scenes.splice(this.#scenes.indexOf(scene), 1);
    scene.close?.();
    if (this.top) this.redraw();
    else this.leave();
  }

  /** Keeps what is typed until `work` has ended and been acted on, as it is meant for what `work` brings. */
  async holdInput<T>(work: Promise<T>): Promise<T> {
    const held: Input[] = [];
    this.#held = held;
    try {
      return await work;
    } catch (error) {
      held.length = 0;
      throw error;
    } finally {
      setImmediate(() => {
        this.#held = undefined;
        for (const input of held) this.#guarded(() => this.#handle(input));
      });
    }
  }

  leave(): void {
    this.#running?.resolve();
  }

  fail(error: unknown): void {
    this.#running?.reject(error);
  }

  readonly redraw = (): void => {
    if (!this.#running || this.#immediate) return;
    const now = performance.now();
    clearTimeout(this.#timer);
    if (now < this.#nextFrame) {
      this.#timer = setTimeout(() => this.#draw(), this.#nextFrame - now);
    } else this.#immediate = setImmediate(() => this.#draw());
  };

  #handle(input: Input): void {
    // Ctrl+D must get the person out, however long the wait.
    if (this.#held && !pressed(input, 'ctrl+d')) {
      if (this.#held.length < MAX_HELD) this.#held.push(input);
      return;
    }
    // What changes next is the echo of this input, and does not wait for a frame.
    this.#nextFrame = 0;
    if (this.top?.handle(input) !== 'passed on') this.redraw();
  }

  #draw(): void {
    clearTimeout(this.#timer);
    [this.#immediate, this.#timer] = [undefined, undefined];
    if (!this.#running) return;
    this.#guarded(() => {
      const started = performance.now();
      const { width, height } = this.tty.size;
      const canvas = new Canvas(width, height);
      const scene = this.top;
      scene?.draw(canvas);
      [canvas.title, canvas.status] = [this.title, this.status];
      if (this.mouseReleased) canvas.modes = { ...canvas.modes, mouse: 'none' };
      this.tty.show(canvas);
      this.#nextFrame = started + Math.max(FRAME_MS, (performance.now() - started) / DRAWING_SHARE);
      // A scene may have left the stage as it was drawn.
      if (this.top !== scene) this.redraw();
      else if (Number.isFinite(canvas.lifetime)) this.#timer ??= setTimeout(this.redraw, canvas.lifetime);
    });
  }

  #guarded(act: () => void): void {
    try {
      act();
    } catch (error) {
      this.fail(error);
    }
  }
}
