// Some guard files cannot be made read-only: a symbolic link, and one that does not exist yet. What has become of them
// is checked before anything outside the sandbox obeys them.

import { basename, resolve } from 'node:path';
import { UsageError } from '../../base/errors.ts';
import { isTrustedPath } from '../../system/programs.ts';
import { tamperedAround } from '../../system/sandboxed-places.ts';
import type { Core } from '../core/core.ts';
import { projectOf } from '../core/permissions.ts';
import type { Scope } from '../core/scope.ts';
import { setUpNames } from '../resources/places.ts';
import { type FileView, isSandboxed, shownWorkspace, viewMounts } from './locate.ts';
import { realPath, tryLstat } from './mounts.ts';
import { SandboxedCode } from './outside.ts';

export function tamperedFor(conversation: FileView): ReturnType<typeof tamperedAround> {
  const mounts = viewMounts(conversation, false);
  return tamperedAround(shownWorkspace(conversation), (path) => realPath(mounts, path));
}

export const howToVouch = (conversation: FileView): string =>
  `If it is as you want it, run \`agt trust --files ${projectOf(conversation)}\`.`;

/** Throws if a link to settings or hooks has been replaced, since a run would go on without the guards behind it. */
export function requireGuardsInPlace(conversation: FileView): void {
  const [link] = conversation.mode === 'yolo' ? [] : tamperedFor(conversation).replaced;
  if (link) {
    throw new UsageError(
      `${link} was a link to files that guard you, and a sandbox may have replaced it. ${howToVouch(conversation)}`,
    );
  }
}

/** Throws if another maker's agent, started unconfined, would by itself run what a sandbox may have planted. */
export function requireNothingPlanted({ conversation, env }: Scope): void {
  if (conversation.mode === 'yolo') return;
  const settings = tamperedFor(conversation).made.filter((path) => setUpNames.includes(basename(path)));
  const [planted] = [...settings, ...new SandboxedCode(conversation, env).impostors()];
  if (planted) {
    throw new UsageError(
      `A sandbox may have made ${planted}, which the agent would obey with your rights. Use --mode auto, or look at it. ${howToVouch(conversation)}`,
    );
  }
}

/** Tells the person of a program that their own shell would now run in place of the system's. No diff shows an ignored file. */
export function warnOfImpostors(
  { conversations }: Pick<Core, 'conversations'>,
  { conversation, env }: Scope,
  since: number,
): void {
  if (!isSandboxed(conversation) || conversation.origin !== null || (env.PATH ?? '').split(':').every(isTrustedPath))
    return;
  const isNew = (path: string) => (tryLstat(resolve(conversation.workspace, path))?.ctimeMs ?? 0) >= since;
  const planted = new SandboxedCode(conversation, env).impostors().filter(isNew);
  if (planted.length === 0) return;
  const text = `Your PATH now finds ${planted.join(', ')}, which this run wrote. Your own shell would run that in place of the system's.`;
  conversations.noteForPerson(conversation.id, 'terminal', text, 'warning');
}
