import { visibleLine } from '../../base/visible.ts';
import type { ConversationInfo } from '../../protocol/shapes/conversation.ts';
import { ago, cost, shortPath } from './format.ts';
import { out, paintStatus } from './style.ts';
import { type Column, table } from './table.ts';
import { truncate } from './width.ts';

/** Enough to recognise a task by. */
const MAX_TITLE = 40;

/** Conversations in the order given, children indented under their parent. `leading` columns come first. */
export function conversationTable<Row extends ConversationInfo>(rows: Row[], leading: Column<Row>[] = []): string {
  const parents = new Map(rows.map(({ id, parent }) => [id, parent]));
  const depth = (parent: string | null | undefined): number =>
    parent && parents.has(parent) ? 1 + depth(parents.get(parent)) : 0;
  const branch = ({ parent }: Row) => (depth(parent) > 0 ? out.dim(`${'  '.repeat(depth(parent) - 1)}└ `) : '');
  const label = ({ name, kind, title }: Row) =>
    name
      ? out.bold(name)
      : `${kind === 'conversation' ? '' : out.dim(`${kind}: `)}${truncate(visibleLine(title), MAX_TITLE)}`;

  return table(rows, [
    ...leading,
    { title: 'ID', cell: (row) => branch(row) + row.id },
    { title: 'NAME', cell: label, shrinksTo: 14 },
    { title: 'STATUS', cell: ({ status, unread }) => paintStatus(status, out) + (unread ? out.bold(' •') : '') },
    { title: 'WHEN', cell: ({ updated }) => ago(updated), optional: true },
    { title: 'MODEL', cell: ({ model }) => visibleLine(model), shrinksTo: 14, optional: true },
    { title: 'COST', cell: ({ usage }) => cost(usage.cost), optional: true },
    {
      title: 'WHERE',
      cell: (row) => visibleLine(shortPath(row.origin ?? row.workspace)),
      shrinksTo: 20,
      optional: true,
    },
    { title: 'DOING', cell: ({ activity }) => visibleLine(activity), shrinksTo: 28 },
  ]);
}
