// Claude lets a call through when its guard fails, which in a sandbox a sound guard may. `onFailure` makes it refuse.
import { join, relative } from 'node:path';
import { attempt } from '../../../base/errors.ts';
import { followLinks } from '../../../system/links.ts';
import { isWithin } from '../../../system/paths.ts';
import { fieldsOf, listOf, readSettings } from '../settings.ts';

const read = (path: string) => attempt(() => readSettings(path, JSON.parse));

const blockingGuards = (settings: Record<string, unknown> | undefined) =>
  listOf(fieldsOf(settings?.hooks).PreToolUse).map((group) => ({
    ...group,
    hooks: listOf(group.hooks).map((hook) => (hook.async || hook.asyncRewake ? hook : { ...hook, onFailure: 'block' })),
  }));

/** The guards in the settings, made to block. Of two hooks with one command, Claude runs only the later. */
export function guardsOfSettings(home: string, workspace: string) {
  const project = ['settings.json', 'settings.local.json'].map((name) => join(workspace, '.claude', name));
  return { PreToolUse: [join(home, 'settings.json'), ...project].map(read).flatMap(blockingGuards) };
}

/** Each plugin's copy, and its place in its marketplace, from which Claude loads it if that is a local directory. */
function pluginDirectories(home: string): string[] {
  const installed = fieldsOf(read(join(home, 'plugins/installed_plugins.json'))?.plugins);
  const copies = Object.values(installed)
    .flatMap(listOf)
    .map(({ installPath }) => String(installPath));
  const markets = Object.entries(read(join(home, 'plugins/known_marketplaces.json')) ?? {});
  const originals = markets.flatMap(([market, record]) => {
    const directory = String(fieldsOf(record).installLocation);
    return listOf(read(join(directory, '.claude-plugin/marketplace.json'))?.plugins).flatMap(({ name, source }) =>
      `${name}@${market}` in installed && typeof source === 'string' ? join(directory, source) : [],
    );
  });
  return [...copies, ...originals];
}

/** The plugins' files that have guards, each with the text that makes those block. */
export function guardsOfPlugins(home: string, workspace: string): { at: string; text: string }[] {
  const paths = pluginDirectories(home).flatMap((directory) =>
    ['hooks/hooks.json', '.claude-plugin/plugin.json'].map((name) => join(directory, name)),
  );
  return paths.flatMap((path) => {
    const file = read(path);
    const PreToolUse = blockingGuards(file);
    const isInHome = isWithin(home, path);
    // In the workspace, the changed text would look like an edit.
    if (PreToolUse.length === 0 || (!isInHome && isWithin(workspace, followLinks(path)))) return [];
    const at = isInHome ? join(followLinks(home), relative(home, path)) : followLinks(path);
    return { at, text: JSON.stringify({ ...file, hooks: { ...fieldsOf(file?.hooks), PreToolUse } }) };
  });
}
