import { join } from 'node:path';
import * as z from 'zod';
import { attempt } from '../../base/errors.ts';
import { readTextFile } from './files.ts';
import { Found } from './found.ts';
import { JsonFile } from './json-file.ts';
import type { Place, Places } from './places.ts';

const events = [
  'SessionStart',
  'UserPromptSubmit',
  'PreToolUse',
  'PermissionRequest',
  'PostToolUse',
  'Stop',
  'SubagentStop',
  'PreCompact',
] as const;
export type HookEvent = (typeof events)[number];

const MAX_HOOKS = 200;

const Table = z.record(z.string(), z.unknown());
const Group = z.object({
  matcher: z
    .string()
    .refine((text) => text === '*' || attempt(() => new RegExp(text)), 'is not a regular expression')
    .nullish(),
  hooks: z.array(z.object({ type: z.enum(['command', 'prompt', 'agent', 'http', 'mcp_tool']).default('command') })),
});
const Handler = z.object({
  command: z.string().min(1),
  /** With these, `command` is a program, and no shell reads it. */
  args: z.array(z.string()).optional(),
  timeout: z.number().positive().optional(),
  async: z.boolean().optional(),
  /** Such as `Bash(git *)`. */
  if: z.string().optional(),
});

export interface Hook extends z.infer<typeof Handler>, Place {
  name: string;
  path: string;
  event: HookEvent;
  matcher: string;
}

/** The person's own, and all that the project ships, trusted or not. */
export function findHooks(places: Places): Found<Hook> {
  const found = new Found<Hook>('hook');
  const shipped = places.project.flatMap(({ directory }) =>
    ['.agents/hooks.json', '.claude/settings.json'].map((name) => ({
      path: join(directory, name),
      directory,
      personal: false,
    })),
  );
  const own = { path: join(places.paths.configDir, 'hooks.json'), directory: places.root, personal: true };
  for (const source of [own, ...shipped]) {
    found.try('hooks', source.path, () => {
      const file = readTextFile(places, source.path, source.personal);
      if (file) readHooks(new JsonFile(file.text), source, found);
    });
  }
  return found;
}

function readHooks(json: JsonFile, source: Place & { path: string }, found: Found<Hook>): void {
  const { path } = source;
  const top = json.read([], Table.default({}));
  // A file of hooks alone may leave out the outer `hooks`.
  const base = 'hooks' in top || path.endsWith('settings.json') ? ['hooks'] : [];
  for (const key of top.disableAllHooks === true ? [] : Object.keys(json.read(base, Table.default({})))) {
    const event = events.find((each) => each === key);
    if (!event) {
      const meant = events.find((each) => each.toLowerCase() === key.toLowerCase().replace(/[^a-z]/g, ''));
      if (meant) found.skip(key, path, `the event is spelled ${meant}`);
      else if (/^[A-Z]/.test(key) || base.length > 0) found.skip(key, path, `agt has no ${key} event`, true);
      continue;
    }
    const groups = found.try(event, path, () => json.read([...base, event], z.array(z.unknown()))) ?? [];
    for (const at of groups.keys()) {
      const group = found.try(event, path, () => json.read([...base, event, at], Group));
      const matcher = group?.matcher ?? '';
      const name = matcher ? `${event} ${matcher}` : event;
      for (const [index, { type }] of group?.hooks.entries() ?? []) {
        if (type !== 'command')
          found.skip(name, path, `agt runs only command hooks, and this is of type ${type}`, true);
        else if (found.items.length === MAX_HOOKS) found.skip(name, path, `there are over ${MAX_HOOKS} hooks`);
        else {
          const handler = found.try(name, path, () => json.read([...base, event, at, 'hooks', index], Handler));
          if (handler) found.items.push({ ...handler, ...source, name, event, matcher });
        }
      }
    }
  }
}
