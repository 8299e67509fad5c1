import { existsSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as z from 'zod';
import type { Scope } from '../core/scope.ts';
import { namesIn, readOwnFile } from './files.ts';
import { type Fields, parseJson } from './json-file.ts';
import { mainCheckoutOf } from './main-checkout.ts';
import { type Place, type Places, realOf } from './places.ts';

/** Where an administrator puts the settings that hold for every user of Claude Code. */
const MANAGED = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** A hooks.json, or a settings file of Claude Code's. */
export interface SettingsFile extends Place {
  path: string;
  maker: 'agt' | 'claude' | 'administrator';
  /** Throws `Unusable` if the file is broken. */
  fields(): Fields;
  /** Empty if it cannot be read. */
  text: string;
  env: Record<string, string>;
  disableAllHooks: boolean | undefined;
}

type Source = Pick<SettingsFile, 'path' | 'maker' | keyof Place>;

const Scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const Variables = z.record(z.string(), Scalar.optional().catch(undefined)).catch({});
const Switch = z.boolean().optional().catch(undefined);

/** The files that exist, each after those that it overrides. `original` is the project that the root may be a copy of. */
export function findSettings(
  places: Places,
  { config, env }: Pick<Scope, 'config' | 'env'>,
  original: string,
): SettingsFile[] {
  const own = (path: string, maker: Source['maker']): Source => ({
    path,
    maker,
    directory: places.root,
    personal: true,
  });
  const personal = join(
    realOf(resolve(places.home, places.expand(env.CLAUDE_CONFIG_DIR || '.claude'))),
    'settings.json',
  );
  const shipped = places.project.flatMap(({ directory }) =>
    ['.agents/hooks.json', '.claude/settings.json', '.claude/settings.local.json'].map((name): Source => {
      const maker = name.startsWith('.claude') ? 'claude' : 'agt';
      return { path: join(directory, name), maker, directory, personal: false };
    }),
  );
  const dropIns = namesIn(join(MANAGED, 'managed-settings.d')).filter((name) => name.endsWith('.json'));
  const managed = ['managed-settings.json', ...dropIns.map((name) => `managed-settings.d/${name}`)];
  // git ignores the local settings, so a container's mirror and a linked worktree lack them.
  const whereToRead = ({ path }: Source) => {
    if (!path.endsWith('.local.json') || existsSync(path)) return path;
    const name = relative(places.root, path);
    return existsSync(join(original, name)) ? join(original, name) : join(mainCheckoutOf(original), name);
  };
  return [
    own(join(places.paths.configDir, 'hooks.json'), 'agt'),
    ...(config.setup.claude ? [own(personal, 'claude')] : []),
    // With the home directory as the workspace, the person's file is in the project's place too.
    ...shipped.filter(({ path }) => path !== personal),
    ...managed.map((name) => own(join(MANAGED, name), 'administrator')),
  ].flatMap((source) => read(source, whereToRead(source)) ?? []);
}

function read(source: Source, from: string): SettingsFile | undefined {
  let text = '';
  try {
    const file = readOwnFile(from);
    if (!file) return undefined;
    text = file.text;
    const fields = parseJson(text);
    fields.keys([]);
    const variables = Object.entries(fields.read(['env'], Variables));
    const env = Object.fromEntries(variables.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));
    return { ...source, text, fields: () => fields, env, disableAllHooks: fields.read(['disableAllHooks'], Switch) };
  } catch (error) {
    const fields = () => {
      throw error;
    };
    return { ...source, text, fields, env: {}, disableAllHooks: undefined };
  }
}
