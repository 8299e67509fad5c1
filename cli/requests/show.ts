import { visible, visibleLine } from '../../base/visible.ts';
import type { RequestInfo } from '../../protocol/shapes/request.ts';
import { paintDiff } from '../print/diff.ts';
import { shortPath } from '../print/format.ts';
import { err, type Style } from '../print/style.ts';
import { type Subject, subjectOf } from './subject.ts';
import { warningsOf } from './warnings.ts';

/** A request, whole and safe to print. Why and where come last, so that they stay in view under a long diff. */
export function showRequest(request: RequestInfo, style: Style = err): string {
  const { id, kind, conversation, name, program, cwd, reason, screen, leaves_sandbox } = request;
  const subject = subjectOf(request);
  const body = bodyOf(subject, style);
  const fact = (label: string, text: string) => `  ${style.dim(label.padEnd(7))} ${visibleLine(text)}`;
  // A gutter, so that nothing a model wrote can pass for a line of agt's own.
  const block = (text: string) => text.split('\n').map((line) => `  ${style.dim('│')} ${line}`);
  return [
    `${(leaves_sandbox ? style.red : style.yellow).bold(`Request ${id}`)} · ${visibleLine(`${name ?? conversation} ${wishOf(request, subject)}`)}`,
    ...(screen?.trim() ? [style.dim('  The screen ends:'), ...block(visible(screen.trimEnd()))] : []),
    ...(screen?.trim() && body ? [style.dim('  Keystrokes:')] : []),
    ...(body ? block(body) : []),
    ...subject.facts.map(([label, text]) => fact(visibleLine(label), text)),
    ...(program ? [fact('program', program)] : []),
    fact('in', shortPath(cwd)),
    fact(kind === 'secret' ? 'prompt' : 'why', reason),
    ...warningsOf(request).map((warning) => `  ${style.red.bold(`!! ${visibleLine(warning)}`)}`),
  ].join('\n');
}

function wishOf({ kind, tool, leaves_sandbox }: RequestInfo, { form }: Subject): string {
  if (kind === 'secret') return 'waits for a secret';
  if (leaves_sandbox) return 'asks to LEAVE THE SANDBOX';
  return form === 'host' ? 'asks for a host' : `asks to use ${tool}`;
}

export function howToAnswer({ id, kind, always }: RequestInfo): string {
  const allow = kind === 'secret' ? `agt answer ${id}` : `agt approve ${id}`;
  const offer = always ? ` With --always it allows ${visibleLine(always)}.` : '';
  return `Answer with \`${allow}\` or \`agt deny ${id} [REASON]\`.${offer}`;
}

function bodyOf({ form, text }: Subject, style: Style): string {
  if (form === 'diff') return paintDiff(text, style);
  if (form === 'keys')
    return visible(text)
      .replace(/\n/g, `${style.cyan('⏎')}\n`)
      .replace(/\n$/, '');
  return form === 'arguments' ? visible(text) : visible(text).replace(/.+/g, (line) => style.bold(line));
}
