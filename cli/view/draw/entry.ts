import { visibleLine } from '../../../base/visible.ts';
import { attachmentsOf, describeAttachment } from '../../../protocol/attachments.ts';
import type { Entry } from '../../../protocol/shapes/entry.ts';
import { hang, shorten, spread, styleEach, wrap } from '../text.ts';
import { accent, bad, bold, dim, italic, magenta, plain, type Style, warn } from '../theme.ts';
import { type CallResult, callLines } from './call.ts';
import { fold, type Look } from './fold.ts';
import { Markdown } from './markdown.ts';

/** How many rows show while an entry is folded. */
const FOLDED = { message: 12, notice: 2, problem: 12, shell: 20 };
/** More than a row of any window. */
const PREVIEW = 1000;

/** An entry as the transcript shows it, after an empty line. A call's approval and result are drawn with the call. */
export function entryLines(entry: Entry, outcome: CallResult, look: Look): string[] {
  const prose = (mark: string, style: Style, keep: number) =>
    spaced(
      hang(
        `${mark} `,
        fold(entry.text.trim(), look, keep, (line) => styleEach(style, wrap(line, look.width - 2))),
      ),
    );
  switch (entry.type) {
    case 'user':
      return [
        ...prose(bold(accent('❯')), bold, FOLDED.message),
        ...attachmentsOf(entry).map((file) => dim(shorten(`  + ${describeAttachment(file)}`, look.width))),
      ];
    case 'assistant':
      return responseLines(entry, look);
    case 'tool_call':
      return spaced(callLines(entry, outcome, look));
    case 'summary':
      return aside('The earlier conversation was summarised', entry.text, look);
    case 'notice':
      if (entry.kind === 'shell') return prose(magenta('!'), plain, FOLDED.shell);
      if (entry.level === 'info') return prose(dim('·'), dim, FOLDED.notice);
      return entry.level === 'error' ? prose(bad('✗'), bad, FOLDED.problem) : prose(warn('!'), warn, FOLDED.problem);
    case 'approval':
    case 'tool_result':
      return [];
  }
}

export function responseLines(
  { text, reasoning = '' }: { text: string; reasoning?: string },
  look: Look,
  markdown = new Markdown(),
): string[] {
  const thought = reasoning.trim() ? aside(visibleLine(reasoning.slice(0, PREVIEW)), reasoning, look) : [];
  return [...thought, ...spaced(hang('  ', markdown.lines(text, look.width - 2)))];
}

export const queuedLines = (queued: string[], width: number): string[] =>
  spaced(queued.map((text) => dim(spread(`❯ ${visibleLine(text.slice(0, PREVIEW))}`, 'queued', width))));

/** Text that is one dim line until it is unfolded. */
function aside(preview: string, text: string, look: Look): string[] {
  const quiet = (line: string) => dim(italic(line));
  if (!look.unfolded) return ['', `${dim('▸')} ${quiet(shorten(preview, look.width - 2))}`];
  return spaced(
    hang(
      `${dim('▾')} `,
      fold(text.trim(), look, 0, (line) => styleEach(quiet, wrap(line, look.width - 2))),
    ),
  );
}

const spaced = (lines: string[]) => (lines.length > 0 ? ['', ...lines] : []);
