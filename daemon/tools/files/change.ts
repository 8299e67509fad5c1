import type { FileFacts } from '../../../protocol/machine.ts';
import { onlyReads } from '../../../protocol/modes.ts';
import type { Action } from '../../core/action.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import { below, ownDirectories } from '../../sandbox/locate.ts';
import { defineTool, type Tool } from '../tool.ts';
import { hashOf, MAX_WHOLE_BYTES, notAFile } from './content.ts';
import { maskingOf } from './masking.ts';
import { missing, noteOnShell } from './missing.ts';
import { hasCutLine } from './page.ts';
import { addedBy, type Change, plan } from './plan.ts';
import type { FileContext } from './target.ts';
import { findTarget, rethrowFor, type Target, targetToJudge, targetToUse } from './target.ts';

export interface Changer<Input> extends Omit<Tool<Input>, 'effect' | 'needs' | 'run' | 'recover'> {
  changeOf(input: Input): Change;
}

/** A tool that changes one file: in one step, only as it was approved, and never twice. */
export function changeTool<Input extends { path: string }>(
  core: FileContext,
  { changeOf, ...tool }: Changer<Input>,
): Tool {
  const { seenFiles } = core.store;

  async function prepare(input: Input, target: Target, call: ToolCall, wantsDiff: boolean) {
    const { scope } = call;
    const change = changeOf(input);
    const file = await load(target);
    if (!file && 'edits' in change) throw await missing(core, scope, input.path, target);
    const masking = await maskingOf(core, call, input.path, target);
    const planned = await plan({ name: target.name, bytes: file?.bytes, change, masking, wantsDiff });
    const seen = seenFiles.get(scope.conversation.id, target.shown)?.hash ?? null;
    const isStale = file !== undefined && seen !== null && seen !== planned.before;
    const replaces = file !== undefined && 'content' in change && !change.append;
    if (replaces && isStale) {
      throw new Error(
        `${target.name} has changed since you last read it, so nothing was written. Use read_file first, or edit_file.`,
      );
    }
    const note = file
      ? replaces && seen === null && `It replaced a file of ${file.bytes.length} bytes that you had not read.`
      : await noteOnShell(core, scope, input.path);
    return {
      ...planned,
      facts: file?.facts,
      isStale,
      report: [planned.report, note, noteOnLinks(file?.facts)].filter(Boolean).join(' '),
    };
  }

  return defineTool<Input, Extract<Action, { kind: 'read' | 'write' }>>({
    ...tool,
    effect: 'edit',

    async needs(input, call) {
      refuseCutLines(addedBy(changeOf(input)));
      if (/(^|\/)\.{0,2}$/.test(input.path)) throw new Error(`"${input.path}" does not end in a file's name. Add one.`);
      const target = await targetToJudge(core, call, input.path, 'write');
      const { conversation } = call.scope;
      const { mode } = conversation;
      const path = target.shown;
      // These writes are refused whatever the file holds, so do not read it: whether the change applies would leak its
      // content.
      if (onlyReads(mode) || (mode !== 'yolo' && below(ownDirectories(conversation), path) === undefined)) {
        return { kind: 'write', path, diff: '', before: null };
      }
      const planned = await prepare(input, target, call, true).catch(() => undefined);
      // The change does not apply. The error may quote the file, so the call needs permission to read it.
      if (!planned) return { kind: 'read', path };
      return { kind: 'write', path, before: planned.before, diff: planned.diff };
    },

    async run(input, call, permit) {
      const { id } = call.scope.conversation;
      const target = await targetToUse(core, call, input.path, 'write');
      const overtaken = new Error(`${target.name} changed just now, so nothing was written. Read it again first.`);
      if (permit?.action.path !== target.shown) throw overtaken;
      const { facts, before, after, bytes, report, isStale } = await prepare(input, target, call, false);
      if (permit.action.kind !== 'write' || permit.action.before !== before) throw overtaken;

      if (after !== before) {
        seenFiles.intend(id, target.shown, { call: call.id, before, after });
        if (!(await target.disk.replace(target.real, bytes, facts, `${id}-${call.id}`).catch(rethrowFor(target))))
          throw overtaken;
      }
      // An edit does not show the model what else has changed, so write_file must still not replace that.
      if (!isStale) seenFiles.see(id, target.shown, after);
      return after === before ? `${target.name} already has this content.` : { text: report, diff: permit.action.diff };
    },

    async recover(input, call) {
      const { id } = call.scope.conversation;
      const target = await findTarget(core, call.scope, input.path, 'write');
      const intent = seenFiles.get(id, target.shown);
      if (intent?.call !== call.id) return undefined;
      const file = await load(target);
      const now = file ? hashOf(file.bytes) : null;
      if (now === intent.before) return undefined;
      if (now !== intent.after) {
        throw new Error(`agt was interrupted during this call, and ${target.name} has changed since. Read it again.`);
      }
      const wasStale = intent.hash !== null && intent.before !== null && intent.hash !== intent.before;
      if (!wasStale) seenFiles.see(id, target.shown, now);
      return `Changed ${target.name}.`;
    },
  });
}

/** Writing through a hard link would change pnpm's store, or a backup, along with the project's file. */
const noteOnLinks = ({ links = 1 }: Partial<FileFacts> = {}) =>
  links > 1 && 'The file had other hard links, which keep the old content. Link them again if they should follow.';

/** What agt puts into a result in place of a file's text must not end up in the file. */
function refuseCutLines(text: string): void {
  if (!hasCutLine(text)) return;
  throw new Error(
    'The mark of a shortened line stands for text that you were not shown, and writing it would destroy the real value. Use edit_file on the text around it.',
  );
}

function load(target: Target) {
  return target.disk
    .withFile(target.real, async (opened) => {
      if (opened.kind === 'missing') return undefined;
      if (opened.kind !== 'file') throw notAFile(target, opened.kind);
      const { read, facts } = opened;
      if (facts.size > MAX_WHOLE_BYTES)
        throw new Error(`${target.name} is over 16 MB. Change it with a command, such as sed.`);
      return { facts, bytes: await read(0, MAX_WHOLE_BYTES) };
    })
    .catch(rethrowFor(target));
}
