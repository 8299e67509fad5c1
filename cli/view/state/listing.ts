// What `home` lists, and in which order.
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import type { TerminalInfo } from '../../../protocol/shapes/terminal.ts';
import { shortPath } from '../../print/format.ts';
import type { Board } from './board.ts';

export type Row = { key: string; board: Board } & (
  | { type: 'heading'; title: string }
  | { type: 'conversation'; info: ConversationInfo; depth: number }
  | { type: 'terminal'; info: TerminalInfo }
  | { type: 'older'; count: number }
);

/** Rows that stay together. */
interface Block {
  rows: Row[];
  rank: number;
  time: number;
}

export interface Wishes {
  filter: string;
  /** The keys of the `older` rows that have been opened. */
  unfolded: Set<string>;
  /** The selected row, and the best rank that it has had since. It does not drop away under the person's hands. */
  held?: { key: string; rank: number };
}

const RANKS = { waiting: 0, unread: 1, interrupted: 2, running: 3, quiet: 4 };
/** Of each project, so that one with hundreds does not push the others off the screen. */
const QUIET_SHOWN = 3;

export const keyOf = (board: Board, name: string): string => `${board.link.remote?.host ?? ''} ${name}`;
export const projectOf = (info: ConversationInfo): string => info.origin ?? info.workspace;
export const placeOf = ({ link }: Board, path: string): string =>
  link.remote ? `${link.remote.host}:${path}` : shortPath(path);

export function rankOf(row: Row): number {
  if (row.type === 'terminal') {
    const { status, rerun } = row.info;
    if (status?.state === 'blocked') return RANKS.waiting;
    return rerun ? RANKS.interrupted : status?.state === 'working' ? RANKS.running : RANKS.quiet;
  }
  if (row.type !== 'conversation') return RANKS.quiet;
  const { status, unread } = row.info;
  if (status === 'waiting' || status === 'interrupted') return RANKS[status];
  return unread ? RANKS.unread : status === 'running' ? RANKS.running : RANKS.quiet;
}

export const needsPerson = (row: Row): boolean => rankOf(row) <= RANKS.unread;

/** By when a run began, and not by its latest step, or those at work would keep changing places. */
const timeOf = (row: Row) => (row.type === 'conversation' ? (row.info.started ?? row.info.updated) : 0);
const urgentFirst = (a: Block, b: Block) => a.rank - b.rank || b.time - a.time;

export function listRows(boards: Board[], wishes: Wishes): Row[] {
  const groups = boards.flatMap((board) => {
    const terminals = board.terminals.map((info): Row[] => [
      { type: 'terminal', key: keyOf(board, info.address), board, info },
    ]);
    const projects = [...familiesByProject(board)].map(([path, families]) =>
      group(board, placeOf(board, path), families, wishes, QUIET_SHOWN),
    );
    return [...projects, group(board, placeOf(board, 'terminals'), terminals, wishes, terminals.length)];
  });
  return groups.sort(urgentFirst).flatMap(({ rows }) => rows);
}

/** Each conversation with its forks, and its delegates while they work. */
function familiesByProject(board: Board): Map<string, Row[][]> {
  const children = new Map<string | null, ConversationInfo[]>();
  for (const info of board.conversations.values()) {
    if (info.kind === 'delegate' && info.ended !== null) continue;
    const parent = board.conversations.has(info.parent ?? '') ? info.parent : null;
    if (!children.get(parent)?.push(info)) children.set(parent, [info]);
  }
  const family = (info: ConversationInfo, depth: number): Row[] => [
    { type: 'conversation', key: keyOf(board, info.id), board, info, depth },
    ...(children.get(info.id) ?? []).flatMap((child) => family(child, depth + 1)),
  ];
  const projects = new Map<string, Row[][]>();
  for (const root of children.get(null) ?? []) {
    if (!projects.get(projectOf(root))?.push(family(root, 0))) projects.set(projectOf(root), [family(root, 0)]);
  }
  return projects;
}

function group(
  board: Board,
  title: string,
  families: Row[][],
  { filter, unfolded, held }: Wishes,
  quietShown: number,
): Block {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  // An id is random, so a short word would fit many.
  const fits = (row: Row) =>
    words.every(
      (word) =>
        `${title} ${searchable(row)}`.toLowerCase().includes(word) || (word.length > 3 && row.key.includes(word)),
    );
  const rank = (row: Row) => Math.min(rankOf(row), row.key === held?.key ? held.rank : RANKS.quiet);
  const blocks = families
    .filter((rows) => rows.some(fits))
    .map((rows): Block => ({ rows, rank: Math.min(...rows.map(rank)), time: Math.max(...rows.map(timeOf)) }))
    .sort(urgentFirst);
  const [first] = blocks;
  if (!first) return { rows: [], rank: RANKS.quiet, time: 0 };

  const older = `older ${title}`;
  const room = blocks.filter((block) => block.rank < RANKS.quiet).length + quietShown;
  const showsAll = words.length > 0 || unfolded.has(older) || blocks.length === room + 1;
  const shown = blocks.filter(({ rows }, at) => showsAll || at < room || rows.some(({ key }) => key === held?.key));
  const count = blocks.length - shown.length;
  const rows: Row[] = [
    { type: 'heading', key: `heading ${title}`, board, title },
    ...shown.flatMap((block) => block.rows),
  ];
  if (count > 0) rows.push({ type: 'older', key: older, board, count });
  return { ...first, rows };
}

function searchable(row: Row): string {
  if (row.type === 'terminal')
    return [row.info.name, row.info.foreground, row.info.cwd, row.info.status?.state].join(' ');
  if (row.type !== 'conversation') return '';
  const { name, title, status, unread, branch, model, activity } = row.info;
  return [name, title, status, unread ? 'unread' : '', branch, model, activity].join(' ');
}
