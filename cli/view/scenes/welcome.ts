import { visibleLine } from '../../../base/visible.ts';
import { drawCentred, logo } from '../draw/splash.ts';
import { SecretField } from '../panes/field.ts';
import { clamp, hint, widthOf } from '../text.ts';
import { accent, bold, dim } from '../theme.ts';
import type { Canvas } from '../tty/canvas.ts';
import { type Input, pressed } from '../tty/input.ts';
import type { Scene } from '../tty/stage.ts';
import type { View } from '../view.ts';

export type Start = 'conversation' | 'demo' | { model: string };

interface Choice {
  label: string;
  detail?: string;
  choose(): void;
}

/** Providers that need more than a key. */
const servers = ['llm', 'ollama'];

const OTHER_WAYS = [dim('Or set a key such as ANTHROPIC_API_KEY, or start Ollama.'), ''];

const WIDTH = 60;
/** With the logo and the hints, this many fit in 24 rows. */
const MAX_CHOICES_SHOWN = 10;

/** What bare `agt` offers when no model is set up. */
export class Welcome implements Scene {
  /** What the person chose, unless they left. */
  start?: Start;
  readonly #first: Choice[];
  #menu: Choice[];
  #selected = 0;
  #login?: { provider: string; key: SecretField };

  constructor(
    private readonly view: View,
    providers: string[],
    agents: string[],
  ) {
    const logins = providers
      .filter((provider) => !servers.includes(provider))
      .map((provider) => ({
        label: provider,
        choose: () => {
          this.#login = { provider, key: new SecretField() };
        },
      }));
    this.#first = [
      ...agents.map((model) => ({
        label: model,
        detail: 'is installed, and has its own login',
        choose: () => this.#finish({ model }),
      })),
      { label: 'Log in', detail: "with a provider's API key", choose: () => this.#open(logins) },
      {
        label: 'Watch the demo',
        detail: 'a scripted tour; needs no key',
        choose: () => this.#finish('demo'),
      },
    ];
    this.#menu = this.#first;
  }

  draw(canvas: Canvas): void {
    const login = this.#login;
    const atFirst = this.#menu === this.#first;
    const question = login
      ? `Paste your ${visibleLine(login.provider)} API key.`
      : atFirst
        ? 'No model is set up yet.'
        : 'Log in to which provider?';
    const above = [...logo, '', bold(question), ''];
    const field = `${accent('❯')} ${login?.key.shown}`;
    const keys = [
      !login && hint('↑↓', 'move'),
      hint('Enter', login ? 'save' : 'choose'),
      hint('Esc', atFirst ? 'leave' : 'back'),
    ];
    const below = [
      '',
      ...(atFirst ? OTHER_WAYS : []),
      ...this.view.noteLines(WIDTH),
      keys.filter(Boolean).join(dim(' · ')),
    ];
    const { x, y } = drawCentred(
      canvas,
      canvas.area,
      [...above, ...(login ? [field] : this.#choices()), ...below],
      WIDTH,
    );
    if (login) canvas.cursor = { x: x + widthOf(field), y: y + above.length };
  }

  handle(input: Input): undefined {
    const login = this.#login;
    if (login?.key.handle(input)) return;
    if (pressed(input, 'ctrl+c', 'ctrl+d') || (pressed(input, 'escape', 'q') && this.#menu === this.#first))
      this.view.stage.leave();
    else if (pressed(input, 'escape')) this.#open(login ? this.#menu : this.#first);
    else if (login && pressed(input, 'enter')) this.view.attempt(this.#save(login.provider, login.key.value.trim()));
    else if (pressed(input, 'enter')) this.#menu[this.#selected]?.choose();
    else if (pressed(input, 'up', 'k', 'shift+tab'))
      this.#selected = (this.#selected + this.#menu.length - 1) % this.#menu.length;
    else if (pressed(input, 'down', 'j', 'tab')) this.#selected = (this.#selected + 1) % this.#menu.length;
  }

  #choices(): string[] {
    const from = clamp(this.#selected - MAX_CHOICES_SHOWN + 1, 0, this.#menu.length);
    const column = Math.max(...this.#menu.map(({ label }) => label.length)) + 2;
    return this.#menu.slice(from, from + MAX_CHOICES_SHOWN).map(({ label, detail = '' }, at) => {
      const name = visibleLine(label).padEnd(column);
      return (from + at === this.#selected ? bold(accent(`❯ ${name}`)) : `  ${name}`) + dim(detail);
    });
  }

  #open(menu: Choice[]): void {
    if (menu !== this.#menu) this.#selected = 0;
    this.#menu = menu;
    this.#login = undefined;
  }

  async #save(provider: string, key: string): Promise<void> {
    if (!key) return;
    await this.view.link.call('key.save', { provider, key });
    this.#finish('conversation');
  }

  #finish(start: Start): void {
    this.start = start;
    this.view.stage.leave();
  }
}
