import { dirname } from 'node:path';
import * as z from 'zod';
import {
  BadRule,
  decisions,
  ForeignRule,
  parseRule,
  type Rule,
  type RuleDecision,
  withExceptions,
} from '../config/rules.ts';
import { Found } from './found.ts';
import type { Place } from './places.ts';
import type { SettingsFile } from './settings.ts';

/** A rule in the `permissions` of a settings file. Its `directory` is where a path that begins with one slash starts. */
export type SettingsRule = Rule & Place & { name: RuleDecision; path: string };

/** Guards in Claude Code's settings that have no effect here. */
const unused: Record<string, string> = {
  sandbox: "agt's sandbox has its own settings, under [sandbox] in config.toml",
  enabledPlugins: 'agt loads no plugins, so their hooks do not run',
};

/** Every rule, trusted or not. A file that is broken as a whole is recorded here, for its hooks too. */
export function findRules(files: SettingsFile[]): Found<SettingsRule> {
  const found = new Found<SettingsRule>('rules');
  for (const file of files.filter(({ maker }) => maker !== 'agt')) {
    const { path, personal, text } = file;
    const read = () => {
      for (const key of file.fields().keys([]))
        if (Object.hasOwn(unused, key)) found.skip(key, path, unused[key] ?? '', true);
      file.fields().keys(['permissions']);
      for (const decision of decisions) found.items.push(...withExceptions(readList(file, decision, found)));
    };
    found.try('settings', path, read, () => ({ personal, matcher: '', written: text }));
  }
  return found;
}

function readList(file: SettingsFile, name: RuleDecision, found: Found<SettingsRule>): SettingsRule[] {
  const { path, personal } = file;
  const fields = file.fields();
  const directory = personal ? dirname(path) : file.directory;
  const guard = (written: string, matcher = '') => (name === 'allow' ? undefined : { personal, matcher, written });
  const list = ['permissions', name];
  const items = found.try(
    name,
    path,
    () => fields.items(list),
    () => guard(fields.describe(list)),
  );
  return (items ?? []).flatMap((at) => {
    const text = found.try(
      name,
      path,
      () => fields.read(at, z.string()),
      () => guard(fields.describe(at)),
    );
    if (!text?.trim()) return [];
    try {
      return { ...parseRule(text, name), name, path, directory, personal };
    } catch (error) {
      if (!(error instanceof BadRule)) throw error;
      const isForeign = error instanceof ForeignRule;
      found.skipped.push({
        ...{ kind: 'rules', name, path, reason: `the rule "${text}" ${error.message}` },
        // Going without an allow rule is safe, so no run warns of it.
        unsupported: isForeign || name === 'allow',
        guard: isForeign ? undefined : guard(text, error.tool),
      });
      return [];
    }
  });
}
