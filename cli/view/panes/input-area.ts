import { UsageError } from '../../../base/errors.ts';
import type { RunOptions } from '../../../protocol/shapes/conversation.ts';
import { plural } from '../../print/format.ts';
import type { Family } from '../state/family.ts';
import type { Session } from '../state/session.ts';
import { hint } from '../text.ts';
import { dim, magenta, warn } from '../theme.ts';
import { type Area, type Canvas, inset } from '../tty/canvas.ts';
import { readClipboard } from '../tty/clipboard.ts';
import { editText } from '../tty/editor.ts';
import { type Input, pressed } from '../tty/input.ts';
import type { View } from '../view.ts';
import { Attachments } from './attachments.ts';
import { Composer } from './composer.ts';
import { PlanCard, planOf } from './plan.ts';
import { RequestCard } from './request.ts';
import type { TrustCard } from './trust.ts';

/** Rows of the transcript that even the longest request leaves in view. */
const KEPT_ABOVE = 2;
/** When a request closes under a half-typed secret, the rest of it is dropped, up to Enter or a pause this long. */
const SECRET_PAUSE_MS = 2000;

/** A letter that was begun this soon after one request replaced another was meant for the first. */
const REPLACED_MS = 500;

type Asking = RequestCard | TrustCard | PlanCard;

function invitation({ info, live }: Session, asking: Asking | undefined): string {
  if (asking instanceof RequestCard) return 'A letter and Enter answers. Anything else denies it, and says why';
  if (info.kind === 'mcp') return 'An outside agent works here, over MCP. Talk to it in its own window';
  if (asking instanceof PlanCard) return 'A letter and Enter chooses. Anything else plans further';
  if (asking) return 'A letter and Enter answers. Until then, runs go without them';
  return live ? 'Type to steer' : 'What should the agent do?';
}

/** `![` begins an image in Markdown. */
export function shellCommandIn(text: string): { command: string; hidden: boolean } | undefined {
  const [, marks, command = ''] = /^(!!?)(?!\[)(.*)$/s.exec(text) ?? [];
  return marks ? { command: command.trim(), hidden: marks === '!!' } : undefined;
}

export interface Recipient {
  /** Runs the text if it is a command, and says whether it was. */
  command(text: string): Promise<boolean>;
  send(text: string): Promise<void>;
  limits(): RunOptions;
}

/** The foot of the window, where the person writes and answers: a request or a plan, a note and the input. */
export class InputArea {
  readonly composer: Composer;
  readonly attachments = new Attachments();
  #card?: RequestCard;
  #plan?: PlanCard;
  trust?: TrustCard;
  /** Settles once the last message has been dealt with. */
  submitted?: Promise<void>;
  /** The request is another contestant's than the one that the input goes to. */
  #isRivals = false;
  /** What the person could have meant to answer when they began what is in the input. */
  #begunUnder?: Asking | 'a change';
  #drawnFor?: Session;
  #replacedAt = Number.NEGATIVE_INFINITY;
  #droppingSecret = false;

  constructor(
    private readonly view: View,
    private readonly recipient: Recipient,
  ) {
    this.composer = new Composer((text) => {
      const restore = (error: unknown) => {
        // Put the text back for correction, unless it was a letter or a bare command that failed to run.
        if (error instanceof UsageError || !/^(\/[a-z]+|.)$/.test(text))
          this.composer.paste(this.composer.text ? `\n${text}` : text);
        throw error;
      };
      const submitting = this.#submit(text).catch(restore);
      this.submitted = submitting.catch(() => {});
      view.attempt(submitting);
    }, view.stage.redraw);
  }

  /** The request on show. */
  get card(): RequestCard | undefined {
    return this.#card;
  }

  /** Whether a message or a secret has been begun, or the rest of a secret is awaited. */
  get isWriting(): boolean {
    return Boolean(this.composer.text || this.#card?.secret.value || this.#droppingSecret);
  }

  /** What a letter would answer. */
  get #asking(): Asking | undefined {
    return this.#card ?? (this.trust?.isAnswered ? undefined : this.trust) ?? this.#plan;
  }

  /** Input that the request or the completions take before anything else may. */
  intercept(input: Input): boolean {
    const card = this.#card;
    const asking = this.#asking;
    if (asking && 'box' in asking && asking.box.scroll(input)) return true;
    if (this.view.readOnly || input.type === 'mouse') return false;
    if (this.#droppingSecret && input.type === 'key' && input.quiet < SECRET_PAUSE_MS) {
      this.#droppingSecret = !pressed(input, 'enter', 'escape', 'ctrl+c');
      return true;
    }
    this.#droppingSecret = false;
    if (this.composer.completing && pressed(input, 'escape')) {
      this.composer.handle(input);
      return true;
    }
    if (this.composer.text) return false;
    this.#begunUnder = performance.now() - this.#replacedAt < REPLACED_MS ? 'a change' : asking;
    return card?.typeSecret(input) ?? false;
  }

  /** The input that writes the message. */
  write(input: Input): void {
    const { composer, view } = this;
    if (input.type === 'paste') this.#paste(input.text);
    else if (pressed(input, 'ctrl+v')) view.attempt(this.#pasteClipboard());
    else if (pressed(input, 'ctrl+g'))
      view.attempt(composer.rewrite(async (text) => (await editText(view.stage.tty, text)).trimEnd()));
    else composer.handle(input);
  }

  #paste(text: string): void {
    const mayAttach = !shellCommandIn(this.composer.text);
    this.composer.paste((mayAttach && this.attachments.addFileAt(text)) || text);
  }

  async #pasteClipboard(): Promise<void> {
    const content = await readClipboard();
    if ('text' in content) this.#paste(content.text);
    else this.composer.paste(this.attachments.add('clipboard.png', content.image));
  }

  async #submit(text: string): Promise<void> {
    const [card, plan] = [this.#card, this.#plan];
    const asking = this.#asking;
    if (/^[yaen]$/i.test(text) && (asking || this.#begunUnder)) return this.#choose(text.toLowerCase());
    this.composer.remember(text);
    if (await this.recipient.command(text)) return;
    if (card?.request.kind === 'approval' && !this.#isRivals) return card.deny(text);
    await this.recipient.send(plan?.withEdits(text) ?? text);
  }

  async #choose(letter: string): Promise<void> {
    const asking = this.#asking;
    if (!asking) return this.view.say('That no longer waits for an answer.');
    if (asking !== this.#begunUnder) return this.view.say('This has only just come. Read it, and answer again.', warn);
    const choice = asking.choices.find((each) => each.letter === letter);
    if (!choice) return this.view.say(`"${letter}" is not one of its answers.`, warn);
    this.composer.fill((await choice.choose()) ?? '');
  }

  /** Draws at the foot of `area`, and returns the rows that it took. */
  draw(canvas: Canvas, area: Area, family: Family, session: Session, hints: string[]): number {
    this.#updateCard(family, session);
    this.#updatePlan(session);
    let used = this.view.readOnly ? 0 : this.#drawInput(canvas, area, session, hints);
    // The rest of a secret, its Enter and what follows must not pass for a paste.
    if (this.#droppingSecret) canvas.keyboard = undefined;

    const note = this.view.noteLines(area.width - 4);
    used += note.length;
    canvas.put(inset({ ...area, y: area.y + area.height - used, height: note.length }, 2), note);
    const room = { ...area, y: area.y + KEPT_ABOVE, height: area.height - used - KEPT_ABOVE };
    const asking = this.#asking;
    if (!(asking instanceof RequestCard)) return used + (asking?.draw(canvas, room) ?? 0);

    const { conversation, name } = asking.request;
    const who = `${family.session(conversation)?.info.model ?? 'delegate'} ${name ?? conversation}`;
    const unclear = conversation !== session.id || family.contestants.length > 1;
    const waiting = family.requests.length - 1;
    const asker = [unclear && who, waiting > 0 && plural(waiting, 'more request')].filter(Boolean).join(' · ');
    this.#isRivals = conversation !== session.id && family.contestants.length > 1;
    return used + asking.draw(canvas, room, { asker, writing: this.composer.text !== '' });
  }

  #updatePlan(session: Session): void {
    const plan = this.view.readOnly ? undefined : planOf(session);
    if (plan?.id !== this.#plan?.plan.id)
      this.#plan = plan && new PlanCard(this.view, session.id, plan, this.recipient.limits);
  }

  /** The request on show stays until it closes, or until the person turns to a contestant that has its own. */
  #updateCard({ requests }: Family, session: Session): void {
    const shown = requests.find(({ id }) => id === this.#card?.request.id);
    const turned = this.#drawnFor !== session;
    this.#drawnFor = session;
    const own = requests.find(({ conversation }) => conversation === session.id);
    const request = (turned ? (own ?? shown) : (shown ?? own)) ?? requests[0];
    if (request?.id === this.#card?.request.id) return;
    if (this.#card) this.#replacedAt = performance.now();
    if (this.#card?.secret.value) this.#droppingSecret = true;
    this.#card = request && new RequestCard(this.view, request);
  }

  #drawInput(canvas: Canvas, area: Area, session: Session, hints: string[]): number {
    const card = this.#card;
    if (card?.request.kind === 'secret' && !this.composer.text) {
      return card.secret.draw(canvas, area, {
        border: warn,
        prompt: warn('◆'),
        placeholder: 'Type it here. It stays hidden, from the model too',
        hints: [hint('Enter', card.secret.value ? 'send to the program' : 'refuse')],
      });
    }
    const shell = shellCommandIn(this.composer.text);
    if (shell) {
      const shown = shell.hidden ? 'The model does not see it' : 'The model sees the result';
      return this.composer.draw(canvas, area, {
        placeholder: '',
        border: magenta,
        hints: [hint('Enter', 'run it as you'), dim(shown)],
      });
    }
    return this.composer.draw(canvas, area, { placeholder: invitation(session, this.#asking), hints });
  }
}
