// Some guard files cannot be made read-only: a symbolic link, and one that does not exist yet. What has become of them
// is checked before anything outside the sandbox obeys them.

import { basename, resolve } from 'node:path';
import { UsageError } from '../../base/errors.ts';
import { recordSandboxed, settleSandboxed, tamperedAround } from '../../system/sandboxed-places.ts';
import type { Core } from '../core/core.ts';
import { projectOf } from '../core/permissions.ts';
import type { Scope } from '../core/scope.ts';
import { setUpNames } from '../resources/places.ts';
import { guardFilesOf, guardMounts } from './guard-files.ts';
import { guardedHome, homeMounts } from './home-mounts.ts';
import { sandboxLayout } from './layout.ts';
import { type FileView, shownWorkspace, viewMounts } from './locate.ts';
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

const recorded = new WeakMap<Scope, Promise<string[]>>();

/** Notes where a run's sandbox can write, and which guard files are exposed to it. Call it before the sandbox acts. */
export async function recordExposure(core: Pick<Core, 'paths' | 'store'>, scope: Scope): Promise<void> {
  const record = async () => {
    const layout = sandboxLayout(core, scope);
    const home = guardedHome(scope);
    const { exposed } = guardMounts([...layout, ...homeMounts(layout, home)], await guardFilesOf(core, scope));
    const directories = layout.filter(({ at, access }) => access === 'write' && at !== '/tmp').map(({ at }) => at);
    recordSandboxed(directories, home, exposed);
    return directories;
  };
  recorded.set(scope, recorded.get(scope) ?? record());
  await recorded.get(scope);
}

/**
 * As a run ends, tells the person what its sandbox left for their own shell or agents to obey, since no diff shows an
 * ignored file. `isAtWork` says whether a sandbox can still write in these directories.
 */
export async function settleExposure(
  { conversations }: Pick<Core, 'conversations'>,
  scope: Scope,
  started: number,
  isAtWork: (directories: string[]) => Promise<boolean>,
): Promise<void> {
  const directories = await recorded.get(scope)?.catch(() => undefined);
  recorded.delete(scope);
  if (!directories) return;
  const { conversation, env } = scope;
  const mounts = viewMounts(conversation, false);
  const changed = settleSandboxed(directories, await isAtWork(directories), (path) => realPath(mounts, path));
  const warn = (text: string) => conversations.noteForPerson(conversation.id, 'terminal', text, 'warning');
  if (changed.length > 0)
    warn(
      `Your own tools obey ${changed.join(', ')}, which appeared or changed while the sandbox was at work. ${howToVouch(conversation)}`,
    );
  if (conversation.origin !== null) return;
  const isNew = (path: string) => (tryLstat(resolve(conversation.workspace, path))?.ctimeMs ?? 0) >= started;
  const planted = new SandboxedCode(conversation, env).impostors().filter(isNew);
  if (planted.length > 0)
    warn(
      `Your PATH now finds ${planted.join(', ')}, which changed during this run. Your own shell would run that in place of the system's.`,
    );
}
