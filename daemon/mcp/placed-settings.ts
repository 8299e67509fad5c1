import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { resourcesOf } from '../resources/resources.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { placeProgram } from '../sandbox/placement.ts';
import { sandboxTerms } from '../sandbox/terms.ts';
import type { Definition } from './definitions.ts';
import { fetchesPackage } from './npx.ts';
import { type Settings, settingsOf } from './settings.ts';

/** A server's settings for one run, with the directory that it starts in and whether it is sandboxed. */
export async function placedSettings(core: Core, definition: Definition, scope: Scope): Promise<Settings> {
  const { conversation, config, env } = scope;
  const { directory } = definition;
  const workspace = shownWorkspace(conversation);
  const cwd = directory ? resourcesOf(core, scope).pathIn(workspace, directory) : workspace;
  const settings = settingsOf(definition, directory ? { ...env, CLAUDE_PROJECT_DIR: cwd } : env, cwd);
  const isShippedInAuto = directory !== undefined && core.conversations.worksInAuto(conversation.id);
  if (!('command' in settings)) {
    if (isShippedInAuto && config.sandbox.network === false) throw new Error('the config has network = false');
    return settings;
  }

  const whole = { ...env, ...settings.env };
  const startsOutsideProject =
    !isShippedInAuto && conversation.mode !== 'yolo' && fetchesPackage(settings.command, conversation.workspace);
  const program = {
    command: settings.command,
    cwd: startsOutsideProject ? '/' : cwd,
    env: whole,
    personal: !directory,
  };
  const { sandboxed, projectCode, readable, env: placed } = await placeProgram(core, scope, program);
  const own = {
    ...settings,
    env: { ...settings.env, ...placed },
    startsOutsideProject: startsOutsideProject && !sandboxed,
  };
  // Unconfined, the person's own server stays on this computer, and knows a copy by its real path.
  if (!directory && !sandboxed) return { ...own, cwd: conversation.workspace };
  return { ...own, confined: { sandboxed, projectCode, readable, terms: sandboxed ? sandboxTerms(scope) : '' } };
}
