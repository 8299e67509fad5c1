import { visible, visibleLine } from '../../base/visible.ts';
import { attachmentsOf, describeAttachment } from '../../protocol/attachments.ts';
import { resultParts } from '../../protocol/results.ts';
import type { Entry, EntryOf } from '../../protocol/shapes/entry.ts';
import { paintDiff } from './diff.ts';
import { plural } from './format.ts';
import type { Style } from './style.ts';

/** Of a long result, a followed run shows this many lines from each end. */
const EDGE_LINES = 12;

/** An entry as a person reads it, or '' if it has nothing to show. `brief` is for a run as it happens. */
export function renderEntry(entry: Entry, style: Style, { brief = false } = {}): string {
  const text = visible(entry.text).trimEnd();
  switch (entry.type) {
    case 'user':
      return [
        style.bold(hang('> ', text)),
        ...attachmentsOf(entry).map((file) => style.dim(`  + ${describeAttachment(file)}`)),
      ].join('\n');
    case 'assistant':
      return text;
    case 'tool_call':
      return renderCall(entry, style);
    case 'tool_result':
      return renderResult(entry, style, brief);
    case 'approval':
      // A followed run shows a refusal in the call's result, and needs no word of what ran unasked.
      return brief && !entry.request ? '' : style.dim(hang('  ', text));
    case 'summary':
      return style.dim(
        brief ? 'The earlier conversation was summarised to fit the model.' : `Summary:\n${hang('  ', text)}`,
      );
    case 'notice':
      return { info: style.dim, warning: style.yellow, error: style.red }[entry.level](
        brief ? briefly(entry, text, style) : text,
      );
  }
}

/** Instructions are for the model, and a person needs only their name. */
const briefly = ({ kind }: EntryOf<'notice'>, text: string, style: Style): string =>
  kind === 'instructions' ? text.replace(/:\n.*/s, '') : shorten(text, style);

function renderCall({ name, effect, text, input }: EntryOf<'tool_call'>, style: Style): string {
  const where =
    typeof input.terminal === 'string' && input.terminal !== 'main'
      ? style.dim(`[${visibleLine(input.terminal)}] `)
      : '';
  if (effect === 'command')
    return `${where}${style.cyan('$')} ${style.bold(visible(text).trimEnd().replaceAll('\n', '\n  '))}`;
  const detail = effect === 'keys' ? text.replaceAll('\n', '⏎') : text;
  return `${where}${style.cyan(visibleLine(name))} ${visibleLine(detail)}`.trimEnd();
}

function renderResult(result: EntryOf<'tool_result'>, style: Style, brief: boolean): string {
  const { effect, text, diff, error, outcome } = result;
  const fit = (lines: string) => hang('  ', brief ? shorten(lines, style) : lines);
  if (error) return style.red(fit(visible(text)));
  if (diff) return fit(paintDiff(diff, style));
  if (brief && effect === 'read' && !result.attachments)
    return style.dim(`  ${plural(text.split('\n').length, 'line')}`);
  const { output, statusLine } = resultParts({ ...result, text: visible(text) });
  const colour = outcome?.status !== 'exited' ? style.yellow : outcome.exit_code === 0 ? style.dim : style.red;
  return [output.trim() && fit(output.trimEnd()), statusLine && colour(`  ${statusLine}`)].filter(Boolean).join('\n');
}

function shorten(text: string, style: Style): string {
  const lines = text.split('\n');
  const hidden = lines.length - 2 * EDGE_LINES;
  if (hidden <= 1) return text;
  return lines.toSpliced(EDGE_LINES, hidden, style.dim(`… ${hidden} more lines in \`agt log\``)).join('\n');
}

const hang = (lead: string, text: string) => lead + text.replaceAll('\n', `\n${' '.repeat(lead.length)}`);

/**
 * Puts each call right above its result. In the transcript, all the calls of a response come first.
 * Calls that run at once end in any order, so one is shown again if another has come between it and its result.
 */
export class CallOrder {
  readonly #unanswered = new Map<number, Entry>();
  readonly #unseen = new Set<number>();
  /** The call shown last, until it has its result. */
  #shown: number | undefined;

  /** The entries to show now that `entry` has come. */
  next(entry: Entry): Entry[] {
    if (entry.type === 'tool_call') {
      this.#unanswered.set(entry.id, entry);
      this.#unseen.add(entry.id);
    }
    const about = entry.type === 'tool_result' || entry.type === 'approval' ? this.#show(entry.call) : [];
    if (entry.type === 'tool_result') this.#unanswered.delete(entry.call);
    if (entry.type === 'tool_result' && entry.call === this.#shown) this.#shown = undefined;
    const [waiting] = this.#unseen;
    const upcoming = this.#shown === undefined && waiting !== undefined ? this.#show(waiting) : [];
    return [...about, ...(entry.type === 'tool_call' ? [] : [entry]), ...upcoming];
  }

  /** Calls that have not had their turn. */
  rest(): Entry[] {
    return [...this.#unseen].flatMap((id) => this.#show(id));
  }

  #show(id: number): Entry[] {
    const call = this.#unanswered.get(id);
    if (!call || id === this.#shown) return [];
    this.#unseen.delete(id);
    this.#shown = id;
    return [call];
  }
}
