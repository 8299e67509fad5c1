import { relative } from 'node:path';
import { visible, visibleLine } from '../../base/visible.ts';
import type { Resource } from '../../protocol/methods/setup.ts';
import { isWithin } from '../../system/paths.ts';
import { shortPath, tokens } from './format.ts';
import type { Style } from './style.ts';
import { type Column, table } from './table.ts';

const NOTHING = 'No instructions, skills, commands, definitions, rules, hooks or servers were found.';

const nearPath = (path: string) => (isWithin(process.cwd(), path) ? relative(process.cwd(), path) : shortPath(path));

const whyUnused = ({ kind, name, path, reason }: Resource) =>
  visibleLine(`${kind} ${name}, in ${nearPath(path)}: ${reason}`);

/** What is loaded as a table, and under it what is skipped, with the reason. */
export function describeResources(resources: Resource[], style: Style, width?: number): string {
  if (resources.length === 0) return NOTHING;
  const columns: Column<Resource>[] = [
    { title: 'KIND', cell: ({ kind }) => kind },
    {
      title: 'NAME',
      cell: ({ kind, name, detail }) => visibleLine(kind === 'rules' ? `${name} ${detail}` : shortPath(name)),
      shrinksTo: 20,
    },
    { title: 'TOKENS', cell: (each) => (each.tokens > 0 ? tokens(each.tokens) : '') },
    { title: 'FROM', cell: ({ path }) => visibleLine(nearPath(path)), shrinksTo: 30 },
  ];
  const loaded = resources.filter(({ status }) => status === 'loaded');
  const total = loaded.reduce((sum, each) => sum + each.tokens, 0);
  const skipped = resources
    .filter(({ status }) => status !== 'loaded')
    .map((each) => `${(each.status === 'error' ? style.red : style.yellow)(each.status)} ${whyUnused(each)}`);
  const cost = style.dim(`About ${tokens(total)} tokens in every request, besides the servers' tools.`);
  return [loaded.length > 0 && `${table(loaded, columns, width)}\n${cost}`, [...new Set(skipped)].join('\n')]
    .filter(Boolean)
    .join('\n\n');
}

/** All that would run or be allowed, with nothing cut. The rules of one file share a heading. */
export function describeRunnables(resources: Resource[], style: Style): string[] {
  const headings = resources.map(
    ({ kind, name, path }) =>
      `${kind === 'mcp' ? 'server' : kind} ${style.bold(visibleLine(name))} ${style.dim(visibleLine(nearPath(path)))}`,
  );
  return resources.flatMap(({ kind, detail = '' }, at) => [
    ...(kind === 'rules' && headings[at] === headings[at - 1] ? [] : headings.slice(at, at + 1)),
    ...visible(detail)
      .split('\n')
      .map((line) => `  ${style.dim('│')} ${line}`),
  ]);
}

/** The guards that agt cannot run. */
export const describeGaps = (gaps: Resource[], style: Style): string[] =>
  gaps.map((gap) => `${style.yellow(gap.waived ? 'waived' : 'cannot run')} ${whyUnused(gap)}`);
