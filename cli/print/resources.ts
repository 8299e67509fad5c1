import { relative } from 'node:path';
import { visible, visibleLine } from '../../base/visible.ts';
import type { Resource } from '../../protocol/methods/setup.ts';
import { isWithin } from '../../system/paths.ts';
import { shortPath, tokens } from './format.ts';
import type { Style } from './style.ts';
import { type Column, table } from './table.ts';

const NOTHING = 'No instructions, skills, commands, definitions, hooks or servers were found.';

const nearPath = (path: string) => (isWithin(process.cwd(), path) ? relative(process.cwd(), path) : shortPath(path));

/** What is loaded as a table, and under it what is skipped, with the reason. */
export function describeResources(resources: Resource[], style: Style, width?: number): string {
  if (resources.length === 0) return NOTHING;
  const columns: Column<Resource>[] = [
    { title: 'KIND', cell: ({ kind }) => kind },
    { title: 'NAME', cell: ({ name }) => visibleLine(shortPath(name)), shrinksTo: 20 },
    { title: 'TOKENS', cell: (each) => (each.tokens > 0 ? tokens(each.tokens) : '') },
    { title: 'FROM', cell: ({ path }) => visibleLine(nearPath(path)), shrinksTo: 30 },
  ];
  const loaded = resources.filter(({ status }) => status === 'loaded');
  const total = loaded.reduce((sum, each) => sum + each.tokens, 0);
  const skipped = resources
    .filter(({ status }) => status !== 'loaded')
    .map(({ status, kind, name, path, reason }) => {
      const paint = status === 'error' ? style.red : style.yellow;
      return `${paint(status)} ${visibleLine(`${kind} ${name}, in ${nearPath(path)}: ${reason}`)}`;
    });
  const cost = style.dim(`About ${tokens(total)} tokens in every request, besides the servers' tools.`);
  return [loaded.length > 0 && `${table(loaded, columns, width)}\n${cost}`, [...new Set(skipped)].join('\n')]
    .filter(Boolean)
    .join('\n\n');
}

/** All that a project's hooks and servers would run, with nothing cut. */
export const describeRunnables = (resources: Resource[], style: Style): string[] =>
  resources.flatMap(({ kind, name, path, detail = '' }) => [
    `${kind === 'mcp' ? 'server' : kind} ${style.bold(visibleLine(name))} ${style.dim(visibleLine(nearPath(path)))}`,
    ...visible(detail)
      .split('\n')
      .map((line) => `  ${style.dim('│')} ${line}`),
  ]);
