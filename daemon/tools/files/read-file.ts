import * as z from 'zod';
import type { Listed } from '../../../protocol/machine.ts';
import type { Opened } from '../../../system/disk.ts';
import { runJob } from '../../../system/jobs.ts';
import type { Action, Permit } from '../../core/action.ts';
import type { ToolCall } from '../../core/tool-call.ts';
import { isQuickToScan } from '../../secrets/scan.ts';
import { defineTool, startOver, type Tool } from '../tool.ts';
import { MAX_WHOLE_BYTES, notAFile } from './content.ts';
import { canMask, maskingOf, secretFileOf } from './masking.ts';
import { missing } from './missing.ts';
import { Page, type Window } from './page.ts';
import { readMedia } from './read-media.ts';
import { readText } from './read-text.ts';
import type { FileContext } from './target.ts';
import { pathAliases, rethrowFor, type Target, targetToJudge, targetToUse } from './target.ts';

/** Most source files fit in one page, and a page (about 8,000 tokens) fits in a small model's context. */
const PAGE = { lines: 2000, characters: 32_000 };

export type Read = Extract<Action, { kind: 'read' }>;

export const readFileTool = (core: FileContext): Tool =>
  defineTool({
    name: 'read_file',
    effect: 'read',
    aliases: { tool: ['read', 'view'], arguments: { path: pathAliases, offset: ['start_line'] } },
    description: 'Read a text file, an image or a PDF, or list a directory. offset (from 1) and limit count lines.',
    input: z.object({ path: z.string(), offset: z.int().min(0).optional(), limit: z.int().min(0).optional() }),
    async needs({ path }, call) {
      const target = await targetToJudge(core, call, path, 'read');
      const secretFile = secretFileOf(core, call, path, target);
      const unmasked = secretFile !== undefined && !(await isMaskable(secretFile, target));
      return { kind: 'read' as const, path: target.shown, ...(unmasked && { unmasked }) };
    },
    async run({ path, offset, limit }, call, permit) {
      const target = await permittedTarget(core, call, path, permit);
      const window = { ...PAGE, offset: offset || 1, lines: limit || PAGE.lines };
      const { hash, ...output } = await target.disk
        .withFile(
          target.real,
          async (opened) =>
            (await readMedia(target.name, opened, call)) ?? pageOf(core, path, target, opened, window, call),
        )
        .catch(rethrowFor(target));
      if (hash !== undefined) core.store.seenFiles.see(call.scope.conversation.id, target.shown, hash);
      return output;
    },
    recover: startOver,
  });

/** Anything but a file has no values to mask. */
const isMaskable = (name: string, target: Target) =>
  target.disk
    .withFile(target.real, async (opened) => {
      if (opened.kind !== 'file') return true;
      if (opened.facts.size > MAX_WHOLE_BYTES) return false;
      const bytes = await opened.read(0, MAX_WHOLE_BYTES);
      return isQuickToScan(bytes) ? canMask(name, bytes) : runJob('canMask', [name, bytes]);
    })
    .catch(rethrowFor(target));

export const needsToRead = async (core: FileContext, call: ToolCall, path: string): Promise<Read> => ({
  kind: 'read',
  path: (await targetToJudge(core, call, path, 'read')).shown,
});

/** The target, provided that `path` still leads where it did when it was judged. */
export async function permittedTarget(
  core: FileContext,
  call: ToolCall,
  path: string,
  permit?: Permit<Read>,
): Promise<Target> {
  const target = await targetToUse(core, call, path, 'read');
  if (permit && permit.action.path !== target.shown) throw new Error(`${path} now leads somewhere else. Try again.`);
  return target;
}

/** A page of a file or a listing. `path` is the model's own name for `target`. */
export function readPage(core: FileContext, path: string, target: Target, window: Window, call: ToolCall) {
  return target.disk
    .withFile(target.real, (opened) => pageOf(core, path, target, opened, window, call))
    .catch(rethrowFor(target));
}

async function pageOf(
  core: FileContext,
  path: string,
  target: Target,
  opened: Opened,
  window: Window,
  call: ToolCall,
): ReturnType<typeof readText> {
  if (opened.kind === 'file') {
    const { secrets, secretFile } = await maskingOf(core, call, path, target);
    return readText(
      target.name,
      opened,
      window,
      { secrets, secretFile: window.forPerson ? undefined : secretFile },
      call,
    );
  }
  if (opened.kind === 'missing') throw await missing(core, call.scope, path, target);
  if (opened.kind !== 'directory') throw notAFile(target, opened.kind);
  const page = new Page(window, call.scope.redact);
  page.add((await target.disk.list(target.real)).map(listed).sort().join('\n'));
  return { text: page.finish(true) };
}

function listed(entry: Listed): string {
  const name = /[\0-\x1f]/.test(entry.name) ? JSON.stringify(entry.name) : entry.name;
  return entry.kind === 'directory' ? `${name}/` : entry.kind === 'link' ? `${name} (link)` : name;
}
