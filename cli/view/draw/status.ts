import { visibleLine } from '../../../base/visible.ts';
import type { ConversationInfo, Status } from '../../../protocol/shapes/conversation.ts';
import type { RequestInfo } from '../../../protocol/shapes/request.ts';
import type { ProgramStatus, TerminalInfo } from '../../../protocol/shapes/terminal.ts';
import { cost, duration, handle, shortPath, tokens } from '../../print/format.ts';
import { clamp, joinFitting, shorten, spread, widthOf } from '../text.ts';
import { accent, bad, bold, dim, good, magenta, type Style, warn } from '../theme.ts';
import type { Canvas } from '../tty/canvas.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SPINNER_MS = 100;
const MAX_BRANCH = 24;
/** The share of the context from which compaction is near. */
const CONTEXT_NEARLY_FULL = 0.75;

/** The spinner's current frame. It is the only animation, so nothing else sets a redraw timer. */
export function spinner(canvas: Canvas): string {
  canvas.redrawIn(SPINNER_MS - (Date.now() % SPINNER_MS));
  return SPINNER.charAt(Math.floor(Date.now() / SPINNER_MS) % SPINNER.length);
}

const marks: Record<Status, [string, Style]> = {
  running: ['', accent],
  waiting: ['◆', warn],
  done: ['✓', good],
  stopped: ['■', magenta],
  failed: ['✗', bad],
  interrupted: ['!', warn],
};

/** The state of the latest run, in one cell. */
export function runMark(canvas: Canvas, { kind, status, started }: ConversationInfo): string {
  if (kind === 'mcp' && status === 'running') return accent('⇄');
  if (started === null && status === 'done' && kind !== 'race') return dim('○');
  const [mark, style] = marks[status];
  return style(mark || spinner(canvas));
}

export const changeTotals = ({ added, removed }: { added: number; removed: number }): string =>
  `${good(`+${added}`)} ${bad(`-${removed}`)}`;

/** The state of the latest run, and how long it took or has taken. */
export function runState(canvas: Canvas, { kind, status, started, ended, updated }: ConversationInfo): string {
  // An MCP client stays connected for days, so show no spinner or clock that would need redrawing.
  if (kind === 'mcp' && status === 'running') return accent('● connected');
  if (started === null && status === 'done') return dim('○ ready');
  const [mark, style] = marks[status];
  const state = style(`${mark || spinner(canvas)} ${status}`);
  // Freeze the clock while a run waits, so that the view need not redraw.
  const end = status === 'running' ? Date.now() : (ended ?? updated);
  return started === null ? state : `${state} ${dim(duration(end - started))}`;
}

/** Cost, share of the context, share from the cache and tokens: the most telling first. */
export function usageParts({ usage, context, cache_share }: ConversationInfo): string[] {
  if (usage.input + usage.output === 0) return [];
  const share = context.size ? context.used / context.size : undefined;
  return [
    usage.cost === null ? '' : dim(cost(usage.cost)),
    share === undefined
      ? dim(`${tokens(context.used)} ctx`)
      : (share < CONTEXT_NEARLY_FULL ? dim : warn)(`${Math.round(share * 100)}% ctx`),
    cache_share ? dim(`${Math.round(cache_share * 100)}% cached`) : '',
    dim(`↑${tokens(usage.input)} ↓${tokens(usage.output)}`),
  ];
}

export function statusLine(state: string, info: ConversationInfo, width: number): string {
  const branch = info.branch ? magenta(shorten(visibleLine(info.branch), MAX_BRANCH)) : '';
  const wanted = widthOf([state, info.model, info.mode, handle(info), branch].filter(Boolean).join(' · ')) + 3;
  const right = joinFitting(usageParts(info), clamp(width - wanted, width / 4, width / 2));
  const room = width - widthOf(right) - widthOf(state) - 4;
  const mode = info.mode === 'yolo' ? bad(info.mode) : info.mode;
  const model = shorten(
    visibleLine(info.model) + (info.effort ? dim(` ${info.effort}`) : ''),
    room - info.mode.length - 3,
  );
  const place = visibleLine(shortPath(info.origin ?? info.workspace)) + (info.origin ? ' (copy)' : '');
  return spread(`${state}  ${joinFitting([model, mode, dim(handle(info)), branch, dim(place)], room)}`, right, width);
}

/** What the view tells the terminal that it runs in. */
export function ownStatus({ status, started, reason }: ConversationInfo, request?: RequestInfo): ProgramStatus {
  if (request)
    return { state: 'blocked', kind: request.kind === 'secret' ? 'auth' : 'permission', message: request.reason };
  if (status === 'running' || status === 'waiting') return { state: 'working' };
  if (status === 'failed') return { state: 'error', message: reason ?? undefined };
  return { state: status === 'done' && started !== null ? 'done' : 'idle' };
}

export function terminalState({ state, foreground }: TerminalInfo): string {
  const program = shorten(visibleLine(foreground ?? ''), 24);
  return {
    idle: dim('idle'),
    running: accent(`running ${program}`.trim()),
    input: warn(`${program} waits for input`.trim()),
    secret: warn(`${program} waits for a secret`.trim()),
    exited: dim('exited'),
  }[state];
}

/** A tab for each terminal. Earlier tabs are dropped if the front one would not fit. */
export function terminalTabs(terminals: TerminalInfo[], front: TerminalInfo, width: number): string {
  const dots = { idle: dim('○'), running: accent('●'), input: warn('◆'), secret: warn('◆'), exited: dim('✗') };
  const tabs = terminals.map((each) => `${dots[each.state]} ${(each === front ? bold : dim)(visibleLine(each.name))}`);
  const at = terminals.indexOf(front);
  let from = 0;
  while (from < at && widthOf(tabs.slice(from, at + 1).join('  ')) > width) from++;
  return tabs.slice(from).join('  ');
}

/** A key's name for display: `ctrl+]` becomes `Ctrl+]`. */
export const keyLabel = (key: string): string => key.replace(/\b[a-z]/g, (letter) => letter.toUpperCase());
