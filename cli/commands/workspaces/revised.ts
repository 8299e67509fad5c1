import { visible, visibleLine } from '../../../base/visible.ts';
import { KEPT_DAYS } from '../../../protocol/limits.ts';
import type { Revised } from '../../../protocol/methods/workspaces.ts';
import { plural } from '../../print/format.ts';
import { print, printJson, say } from '../../print/output.ts';
import { err, out } from '../../print/style.ts';

/** How many files are listed: about a screenful. `--json` lists all. */
const MAX_LISTED = 20;

type Outcome = Pick<Revised, 'files' | 'directories' | 'skipped' | 'uncertain' | 'recall'>;

export function listed(paths: string[]): string {
  const more = paths.length > MAX_LISTED ? [`and ${paths.length - MAX_LISTED} more`] : [];
  return [...paths.slice(0, MAX_LISTED), ...more].map((path) => `  ${visible(path).replaceAll('\n', '^J')}`).join('\n');
}

export function saySkipped(skipped: string[], why: string): void {
  if (skipped.length > 0) say(err.yellow(`${why}:\n${listed(skipped)}`));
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
  const { files, directories, skipped, uncertain, recall } = outcome;
  const [write, { dim }] = report.onStderr ? [say, err] : [print, out];
  const alone = directories.filter((directory) => !files.some((file) => file.startsWith(directory)));
  const changed = files.length > 0 ? `${plural(files.length, 'file')} changed` : 'no file changed';
  const names = [...files, ...alone];
  write(`${visibleLine(report.headline)}: ${changed}${names.length > 0 ? `\n${listed(names)}` : ''}`);
  const doubted = new Set(uncertain);
  saySkipped(
    skipped.filter((name) => !doubted.has(name)),
    'Left alone, as too big, unreadable or once ignored',
  );
  saySkipped(
    uncertain,
    `Left alone, as somebody else may have changed them${report.force ? ` (${report.force})` : ''}`,
  );
  if (report.wayBack && (names.length > 0 || report.onStderr)) write(dim(report.wayBack));
  if (recall !== null)
    write(dim(`What it removed or overwrote is kept for ${KEPT_DAYS} days: \`agt recall ${recall}\`.`));
}
