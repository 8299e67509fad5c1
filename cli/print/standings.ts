import { visible, visibleLine } from '../../base/visible.ts';
import type { Standing } from '../../protocol/methods/workspaces.ts';
import { cost, duration, handle, plural, tokens } from './format.ts';
import { print, printJson } from './output.ts';
import { out, paintStatus } from './style.ts';
import { table } from './table.ts';

/** Enough for a failed assertion and a runner's summary. `--json` has more. */
const SHOWN_LINES = 8;

export const hasPassed = ({ status, check }: Standing): boolean => status === 'done' && !check;

/** By the judge's word, then those that change something, then the smallest change. */
export const ranked = (standings: Standing[]): Standing[] =>
  standings.toSorted(
    (a, b) =>
      (a.rank ?? standings.length) - (b.rank ?? standings.length) ||
      Number(b.check === 0) - Number(a.check === 0) ||
      Number(b.files > 0) - Number(a.files > 0) ||
      a.added + a.removed - b.added - b.removed,
  );

export function showStandings(standings: Standing[], json = false): void {
  if (json) printJson(standings);
  else print(`${standingsText(standings)}\n\n${nextStep(standings)}`);
}

/** The table, then why each one that failed did. */
export function standingsText(standings: Standing[]): string {
  const role = ({ role }: Standing) => (role === 'copy' ? '' : out.dim(` (${role})`));
  const verdict = ({ check }: Standing) =>
    check === null ? out.dim('-') : check === 0 ? out.green('pass') : out.red(`fail (${check})`);
  const changes = ({ files, added, removed }: Standing) =>
    files === 0 ? out.dim('none') : `${plural(files, 'file')} ${out.green(`+${added}`)} ${out.red(`-${removed}`)}`;
  const rows = table(standings, [
    { title: 'ID', cell: (row) => handle(row) + role(row) },
    { title: 'MODEL', cell: ({ model }) => visibleLine(model), shrinksTo: 16 },
    { title: 'STATUS', cell: ({ status }) => paintStatus(status, out) },
    { title: 'CHECK', cell: verdict },
    { title: 'TIME', cell: ({ seconds }) => duration(seconds * 1000), optional: true },
    { title: 'TOKENS', cell: ({ usage }) => tokens(usage.input + usage.output), optional: true },
    { title: 'COST', cell: ({ usage }) => cost(usage.cost) },
    { title: 'CHANGES', cell: changes },
    ...(standings.some(({ rank }) => rank)
      ? [{ title: 'RANK', cell: ({ rank }: Standing) => String(rank ?? '-') }]
      : []),
  ]);
  const verdicts = ranked(standings).flatMap((each) =>
    each.verdict ? `${each.rank}. ${out.bold(handle(each))} ${visibleLine(each.verdict)}` : [],
  );
  return [rows, ...(verdicts.length > 0 ? [verdicts.join('\n')] : []), ...standings.flatMap(failuresOf)].join('\n\n');
}

function failuresOf(standing: Standing): string[] {
  const { model, status, reason, check, check_output, warnings = [] } = standing;
  const who = out.bold(`${handle(standing)} (${visibleLine(model)})`);
  const lines = (check_output ?? '').split(/\r?\n/).filter((line) => line.trim());
  const excerpt = lines.slice(-SHOWN_LINES).map((line) => `\n  ${out.dim('│')} ${visible(line)}`);
  return [
    ...(reason ? [`${who} ${status}: ${visibleLine(reason)}`] : []),
    ...(check
      ? [`${who} failed the check with exit code ${check}${excerpt.length > 0 ? ':' : '.'}${excerpt.join('')}`]
      : []),
    ...warnings.map((warning) => `${who}: ${visibleLine(warning)}`),
  ];
}

function nextStep(standings: Standing[]): string {
  const picked = standings.find(({ role }) => role === 'picked');
  if (picked) return `${handle(picked)} is picked. ${out.bold(`agt undo ${handle(picked)}`)} takes that back.`;
  if (standings.every(({ role }) => role === 'original'))
    return `To try another model: ${out.bold('agt fork --model PROVIDER/MODEL')}`;
  const live = standings.filter(({ status }) => status === 'running' || status === 'waiting');
  const [best] = ranked(standings.filter((each) => hasPassed(each) && each.files > 0));
  if (best)
    return `Next: ${out.bold(`agt diff ${handle(best)}`)} to read it, ${out.bold(`agt pick ${handle(best)}`)} to keep it.`;
  if (live.length > 0) return `Next: ${out.bold(`agt wait ${live.map(handle).join(' ')}`)}`;
  return `None has finished with changes that pass. ${out.bold('agt send ID TEXT')} has one try again.`;
}
