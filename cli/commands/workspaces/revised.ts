import { visible, visibleLine } from '../../../base/visible.ts';
import { KEPT_DAYS } from '../../../protocol/limits.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import { DOUBTS } from '../../../protocol/shapes/doubt.ts';
import { groupDoubts } from '../../client/uncertain.ts';
import { plural } from '../../print/format.ts';
import { gitRemarks } from '../../print/git-remarks.ts';
import { print, printJson, say } from '../../print/output.ts';
import { err, out } from '../../print/style.ts';

/** How many files are listed: about a screenful. `--json` lists all. */
const MAX_LISTED = 20;

type Outcome = Omit<Revised, 'conversation' | 'what'>;

export function listed(paths: string[]): string {
  const more = paths.length > MAX_LISTED ? [`and ${paths.length - MAX_LISTED} more`] : [];
  return [...paths.slice(0, MAX_LISTED), ...more].map((path) => `  ${visible(path).replaceAll('\n', '^J')}`).join('\n');
}

export function saySkipped(skipped: string[], why: string): void {
  if (skipped.length > 0) say(err.yellow(`${why}:\n${listed(skipped)}`));
}

export function sayWarnings({ warnings = [] }: { warnings?: string[] }): void {
  for (const warning of warnings) say(err.yellow(visibleLine(warning)));
}

export interface Report {
  headline: string;
  /** How to reverse it. */
  wayBack?: string;
  /** How to take the uncertain changes back too. */
  force?: string;
  /** Whether stdout is kept for something else. */
  onStderr?: boolean;
}

/** Reports a pick, an undo, a rewind, a redo or a recall. */
export function showRevised(outcome: Outcome, json: boolean | undefined, report: Report): void {
  if (json) {
    printJson(outcome);
    return;
  }
  const { files, directories, skipped, uncertain, recall, doubts = [], lost = [] } = outcome;
  const [write, { dim }] = report.onStderr ? [say, err] : [print, out];
  const alone = directories.filter((directory) => !files.some((file) => file.startsWith(directory)));
  const changed = files.length > 0 ? `${plural(files.length, 'file')} changed` : 'no file changed';
  const names = [...files, ...alone];
  write(`${visibleLine(report.headline)}: ${changed}${names.length > 0 ? `\n${listed(names)}` : ''}`);
  for (const remark of gitRemarks(outcome)) write(remark);
  const explained = new Set([...uncertain, ...lost]);
  saySkipped(
    skipped.filter((name) => !explained.has(name)),
    'Left alone, as too big, unreadable or once ignored',
  );
  saySkipped(lost, 'These were ignored and deleted, and cannot come back, as no checkpoint holds them');
  const advice = (reason?: string) =>
    report.force
      ? ` (${report.force}${reason === DOUBTS.pulled ? ', which reverses that commit in those lines' : ''})`
      : '';
  for (const { reason, command, paths } of groupDoubts(doubts)) {
    saySkipped(paths, `Left alone, as ${reason}${command ? `; running: ${command}` : ''}${advice(reason)}`);
  }
  const doubted = new Set(doubts.map(({ path }) => path));
  saySkipped(
    uncertain.filter((name) => !doubted.has(name)),
    `Left alone, as somebody else may have changed them${advice()}`,
  );
  sayWarnings(outcome);
  if (report.wayBack && (names.length > 0 || report.onStderr)) write(dim(report.wayBack));
  if (recall !== null)
    write(dim(`What it removed or overwrote is kept for ${KEPT_DAYS} days: \`agt recall ${recall}\`.`));
}
