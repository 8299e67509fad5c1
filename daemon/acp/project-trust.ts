// By themselves Claude and Codex ask whether a project is trusted before they run what its settings name. Their ACP
// adapters take every project as trusted, so agt asks in their place.
import { join, relative } from 'node:path';
import { AgtError, attempt } from '../../base/errors.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { resourcesOf } from '../resources/resources.ts';
import type { RunServices } from '../runs/services.ts';
import type { OutsideAgent } from './agents.ts';
import { readText } from './settings.ts';
import { noHooks } from './skipped-hooks.ts';

/** Resolves once the agent may load the project's settings. Throws if the person does not agree. */
export async function requireTrust(services: RunServices, call: ToolCall, { id, row }: OutsideAgent): Promise<void> {
  if (!row.trust) return;
  const { scope } = call;
  const resources = resourcesOf(services, scope);
  const { root, home, project } = resources.places;
  const isAnswered = (path: string) => {
    const items = resources.needingTrust.filter((item) => item.path === path);
    return items.length > 0 && items.every((item) => resources.isTrusted(item));
  };
  const directories = project.map(({ directory }) => directory).filter((directory) => directory !== home);
  const files = Object.entries(row.trust.files).flatMap(([name, runsCode]) =>
    directories.flatMap((directory) => {
      const path = join(directory, name);
      const text = attempt(() => readText(path)) ?? '';
      return runsCode.test(text) && !isAnswered(path) ? { name: relative(root, path), text } : [];
    }),
  );
  const { origin, workspace } = scope.conversation;
  if (files.length === 0 || row.trust.isGiven(scope.env, origin ?? workspace)) return;

  const names = files.map(({ name }) => name).join(' and ');
  const why = `${id} would run what this project's ${names} names, and cannot ask you first whether you trust it`;
  const hooks = { ...noHooks, unguarded: [{ id: JSON.stringify([id, files]), why }] };
  const input = Object.fromEntries(files.map(({ name, text }) => [name, scope.redact(text)]));
  await services.policy
    .authorize({ ...call, input, hooks }, async () => undefined)
    .catch(() => {
      call.stopped.throwIfAborted();
      throw new AgtError(`${why}. Approve that, trust the project in the agent itself, or use --mode auto.`);
    });
}
