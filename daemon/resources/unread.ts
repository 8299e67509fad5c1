import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Skipped } from './found.ts';
import { realOf } from './places.ts';
import type { Resources } from './resources.ts';

type Row = [path: string, kind: Skipped['kind'], reason: string];

const SECOND = 'only the first instruction file of a place is read';
const NOT_READ = 'agt does not read it. Import it into AGENTS.md with @';
const CODEX_HOOKS: Row = ['.codex/hooks.json', 'hook', "agt does not read Codex's hooks. Link to it from a hooks.json"];

const inProject: Row[] = [
  ['CLAUDE.md', 'instructions', SECOND],
  ['.claude/CLAUDE.md', 'instructions', SECOND],
  ['CLAUDE.local.md', 'instructions', NOT_READ],
  ['AGENTS.override.md', 'instructions', NOT_READ],
  ['.claude/rules', 'instructions', NOT_READ],
  ['.codex/rules', 'rules', "agt does not read Codex's rules. Put them under [rules] in config.toml"],
  ['opencode.json', 'rules', "agt does not read opencode's permissions. Put them under [rules] in config.toml"],
  CODEX_HOOKS,
];
const atHome: Row[] = [
  ['.codex/AGENTS.md', 'instructions', SECOND],
  ['.claude/CLAUDE.md', 'instructions', SECOND],
  ['.claude/settings.json', 'rules', 'the config has [setup] claude = false, or CLAUDE_CONFIG_DIR is elsewhere'],
  CODEX_HOOKS,
];

/** Other agents' files that are there, and that a run does not read. Only `agt context` looks for them. */
export function unreadFiles(resources: Resources): Skipped[] {
  const { project, home } = resources.places;
  const { items, skipped } = resources.instructions();
  const seen = new Set([...items, ...skipped, ...resources.settings()].map(({ path }) => realOf(path)));
  const places = [
    ...project.map(({ directory }) => ({ directory, rows: inProject })),
    { directory: home, rows: atHome },
  ];
  return places.flatMap(({ directory, rows }) =>
    rows.flatMap(([name, kind, reason]) => {
      const path = join(directory, name);
      const isNew = existsSync(path) && seen.size < seen.add(realOf(path)).size;
      return isNew ? { kind, name: basename(name), path, reason, unsupported: true } : [];
    }),
  );
}
