import { visibleLine } from '../../../base/visible.ts';
import type { RequestInfo } from '../../../protocol/shapes/request.ts';
import { shortPath } from '../../print/format.ts';
import { subjectOf } from '../../requests/subject.ts';
import { warningsOf } from '../../requests/warnings.ts';
import { chop, clean, hang, styleEach, valueLine, wrap } from '../text.ts';
import { bad, bold, dim, plain, type Style } from '../theme.ts';
import { diffDocument, parseDiff } from './diff.ts';
import { type Document, documentOf, joinDocuments } from './document.ts';

/** Lines of a program's screen that say what it is asking. */
const SCREEN_LINES = 4;
/** A longer name of an argument does not push the other values aside. */
const MAX_LABEL = 12;

export function requestTitle({ kind, tool, effect, diff, program, leaves_sandbox }: RequestInfo): string {
  if (leaves_sandbox) return 'LEAVE THE SANDBOX?';
  if (kind === 'secret') return `${visibleLine(program ?? 'A program')} asks for a secret`;
  if (diff) return 'Allow this change?';
  if (effect === 'keys') return `Type this into ${visibleLine(program ?? 'the terminal')}?`;
  if (tool === 'network') return 'Allow this host?';
  return effect === 'command' ? 'Run this command?' : `Allow ${visibleLine(tool)}?`;
}

/** All that would be run, typed or changed, with nothing cut. */
export function requestBody(request: RequestInfo): Document {
  const screenEnd = request.screen?.trimEnd().split('\n').slice(-SCREEN_LINES).join('\n');
  const context = screenEnd ? marked('│', '│', screenEnd, dim) : documentOf([], () => []);
  const { form, text } = subjectOf(request);
  switch (form) {
    case 'none':
      return context;
    case 'diff': {
      const lines = diffDocument(parseDiff(text));
      return lines.length > 0 ? lines : documentOf(['No line changes.'], (line) => [dim(line)]);
    }
    case 'command':
      return marked('$', '>', text, bold);
    case 'host':
      return marked('→', '→', text, bold);
    case 'keys': {
      const spelled = text.replaceAll('\t', '⇥').replaceAll('\n', '⏎\n').replace(/\n$/, '');
      return joinDocuments(context, marked('›', '›', spelled, bold));
    }
    case 'arguments':
      return marked('│', '│', text, plain);
  }
}

/** The other arguments, where it would act, why it asks and what `a` would grant. */
export function requestFacts(request: RequestInfo): Document {
  const { kind, cwd, reason, always, screen } = request;
  const why =
    kind === 'approval' ? { why: reason } : screen?.trimEnd().endsWith(reason.trim()) ? {} : { prompt: reason };
  const facts = [...subjectOf(request).facts, ...Object.entries({ in: shortPath(cwd), ...why, always })].filter(
    ([, value]) => value !== undefined,
  );
  const column = Math.max(...facts.map(([label]) => Math.min(label.length, MAX_LABEL)));
  const listed = documentOf(facts, ([label, value], width) => {
    const lead = `${visibleLine(label).padEnd(column)}  `;
    return hang(dim(lead), wrap(valueLine(value), width - lead.length));
  });
  const warnings = documentOf(warningsOf(request), (text, width) =>
    hang(bad('!! '), styleEach(bad, wrap(visibleLine(text), width - 3))),
  );
  return joinDocuments(listed, warnings);
}

/** A mark before each line, so that a line break shows, and nothing a model wrote can pass for a line of agt's own. */
const marked = (first: string, later: string, text: string, style: Style): Document =>
  documentOf(text.split('\n'), (line, width, at) =>
    hang(`${dim(at === 0 ? first : later)} `, styleEach(style, chop(clean(line), width - 2))),
  );
