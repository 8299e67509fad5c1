import { fstatSync } from 'node:fs';
import { attempt } from '../../base/errors.ts';
import { visible, visibleLine } from '../../base/visible.ts';
import { jsonIn } from '../../protocol/messages.ts';
import type { Events } from '../../protocol/methods/index.ts';
import { describeEnding } from '../../protocol/results.ts';
import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import type { Entry } from '../../protocol/shapes/entry.ts';
import { CallOrder, renderEntry } from '../print/entry.ts';
import { duration, handle, usageLine } from '../print/format.ts';
import { LiveLines } from '../print/live.ts';
import { print, printJson, say } from '../print/output.ts';
import { err, paintStatus } from '../print/style.ts';

/** Tells a person, or a program, how a run goes. */
export interface Narrator {
  entry(entry: Entry): void;
  draft(draft: Events['draft']): void;
  changed(info: ConversationInfo): void;
  /** Prints nothing until the returned function is called, so that something else can use the terminal. */
  pause(): () => void;
  end(info: ConversationInfo): void;
}

export function jsonNarrator(): Narrator {
  let last = '';
  return {
    entry(entry) {
      if (entry.type === 'assistant') last = entry.text;
      printJson(entry);
    },
    draft() {},
    changed() {},
    pause: () => () => {},
    end({ id, status, reason, limit, usage, denied, structured }) {
      const answer = structured && status === 'done' ? attempt(() => JSON.parse(jsonIn(last))) : undefined;
      printJson({ type: 'end', conversation: id, status, reason, limit, usage, denied, answer });
    },
  };
}

/** Progress on stderr, and the answer on stdout. */
export class TextNarrator implements Narrator {
  readonly #began = Date.now();
  readonly #order = new CallOrder();
  readonly #spinner = new LiveLines((spinner) => [
    `${spinner} ${err.dim(`${duration(Date.now() - this.#began)} · ${this.#activity}`)}`,
  ]);
  /** Where both streams end up in one place, text is streamed to stdout and the answer is not printed again. */
  readonly #merged = sameDestination();
  #activity = 'starting';
  #draft = '';
  #streamed = '';
  #answer = '';
  #toldOfEnding = false;
  /** The call that a person last answered for. Its diff was shown with the request. */
  #reviewed: number | undefined;
  #held: (() => void)[] | undefined;

  constructor(private readonly ownMessage: string | undefined) {}

  entry(entry: Entry): void {
    this.#whenFree(() => {
      this.#toldOfEnding = entry.type === 'notice' && entry.kind === 'ending';
      if (entry.type === 'assistant') {
        this.#answer = entry.text;
        this.#stream(entry.text);
        this.#draft = '';
      }
      this.#endLine();
      for (const shown of this.#order.next(entry)) {
        if (shown.type === 'assistant' || (shown.type === 'user' && shown.text === this.ownMessage)) continue;
        if (shown.type === 'approval' && shown.request) this.#reviewed = shown.call;
        const seen = shown.type === 'tool_result' && shown.call === this.#reviewed;
        const text = renderEntry(seen ? { ...shown, diff: undefined } : shown, err, { brief: true });
        if (text) this.#spinner.printAbove(text);
      }
      this.#spinner.show();
    });
  }

  draft({ part, text }: Events['draft']): void {
    if (part === 'reasoning') return;
    this.#whenFree(() => {
      this.#draft = part === 'reset' ? '' : this.#draft + text;
      this.#stream(this.#draft);
    });
  }

  changed({ activity }: ConversationInfo): void {
    this.#activity = visibleLine(activity);
    if (!this.#held && !this.#streamed) this.#spinner.show();
  }

  pause(): () => void {
    this.#endLine();
    this.#spinner.hide();
    const held: (() => void)[] = [];
    this.#held = held;
    return () => {
      this.#held = undefined;
      for (const action of held) action();
    };
  }

  end(info: ConversationInfo): void {
    this.#endLine();
    this.#spinner.hide();
    if (info.status === 'done' && !this.#merged && this.#answer.trim()) {
      print(visible(info.structured ? jsonIn(this.#answer).replaceAll('\r', '') : this.#answer).trim());
    }
    // An interruption, or a full disk, leaves no notice in the transcript.
    if (info.reason && !this.#toldOfEnding) say(err.red(`Run ${visibleLine(describeEnding(info))}`));
    const facts = [duration(Date.now() - this.#began), usageLine(info.usage), handle(info)];
    say(`${paintStatus(info.status, err)} ${err.dim(`· ${facts.join(' · ')}`)}`);
  }

  #whenFree(action: () => void): void {
    if (this.#held) this.#held.push(action);
    else action();
  }

  /** Prints what `text` adds to what is on the screen. After a lag or a restart it comes again from its start. */
  #stream(whole: string): void {
    // Trailing space is held back, so that the text can always be ended with one newline.
    const text = whole.trim();
    if (this.#streamed.startsWith(text)) return;
    if (!text.startsWith(this.#streamed)) this.#endLine();
    this.#spinner.hide();
    this.#write(visible(text.slice(this.#streamed.length)));
    this.#streamed = text;
  }

  #endLine(): void {
    if (this.#streamed) this.#write('\n');
    this.#streamed = '';
  }

  #write(text: string): void {
    (this.#merged ? process.stdout : process.stderr).write(text);
  }
}

function sameDestination(): boolean {
  const [stdout, stderr] = [fstatSync(1), fstatSync(2)];
  return stdout.dev === stderr.dev && stdout.ino === stderr.ino;
}
