import type { Standing } from '../../../protocol/methods/workspaces.ts';
import { visible, visibleLine } from '../../../protocol/visible.ts';
import { cost, duration, handle, plural, tokens } from '../../print/format.ts';
import { print, printJson } from '../../print/output.ts';
import { out, paintStatus } from '../../print/style.ts';
import { table } from '../../print/table.ts';

/** Enough for a failed assertion and a runner's summary. `--json` has more. */
const SHOWN_LINES = 8;

export const hasPassed = ({ status, check }: Standing): boolean => status === 'done' && !check;

export const showStandings = (standings: Standing[], json = false): void => (json ? printJson : printTable)(standings);

function printTable(standings: Standing[]): void {
  const role = ({ role }: Standing) => (role === 'copy' ? '' : out.dim(` (${role})`));
  const verdict = ({ check }: Standing) =>
    check === null ? out.dim('-') : check === 0 ? out.green('pass') : out.red(`fail (${check})`);
  const changes = ({ files, added, removed }: Standing) =>
    files === 0 ? out.dim('none') : `${plural(files, 'file')} ${out.green(`+${added}`)} ${out.red(`-${removed}`)}`;
  print(
    table(standings, [
      { title: 'ID', cell: (row) => handle(row) + role(row) },
      { title: 'MODEL', cell: ({ model }) => visibleLine(model), shrinksTo: 16 },
      { title: 'STATUS', cell: ({ status }) => paintStatus(status, out) },
      { title: 'CHECK', cell: verdict },
      { title: 'TIME', cell: ({ seconds }) => duration(seconds * 1000), optional: true },
      { title: 'TOKENS', cell: ({ usage }) => tokens(usage.input + usage.output), optional: true },
      { title: 'COST', cell: ({ usage }) => cost(usage.cost) },
      { title: 'CHANGES', cell: changes },
    ]),
  );
  for (const standing of standings) explain(standing);
  const next = nextStep(standings);
  if (next) print(`\n${next}`);
}

function explain(standing: Standing): void {
  const { model, status, reason, check, check_output } = standing;
  const who = out.bold(`${handle(standing)} (${visibleLine(model)})`);
  if (reason) print(`\n${who} ${status}: ${visibleLine(reason)}`);
  if (!check) return;
  print(`\n${who} failed the check with exit code ${check}${check_output?.trim() ? ':' : '.'}`);
  const lines = (check_output ?? '').split(/\r?\n/).filter((line) => line.trim());
  for (const line of lines.slice(-SHOWN_LINES)) print(`  ${out.dim('│')} ${visible(line)}`);
}

function nextStep(standings: Standing[]): string | undefined {
  const picked = standings.find(({ role }) => role === 'picked');
  if (picked) return `${handle(picked)} is picked. ${out.bold(`agt undo ${handle(picked)}`)} takes that back.`;
  if (standings.every(({ role }) => role === 'original'))
    return `To try another model: ${out.bold('agt fork --model PROVIDER/MODEL')}`;
  const live = standings.filter(({ status }) => status === 'running' || status === 'waiting');
  // Among those that pass, the smallest change is the first worth reading.
  const [best] = standings
    .filter((each) => hasPassed(each) && each.files > 0)
    .sort((a, b) => Number(b.check === 0) - Number(a.check === 0) || a.added + a.removed - b.added - b.removed);
  if (best)
    return `Next: ${out.bold(`agt diff ${handle(best)}`)} to read it, ${out.bold(`agt pick ${handle(best)}`)} to keep it.`;
  if (live.length > 0) return `Next: ${out.bold(`agt wait ${live.map(handle).join(' ')}`)}`;
  return `None has finished with changes that pass. ${out.bold('agt send ID TEXT')} has one try again.`;
}
