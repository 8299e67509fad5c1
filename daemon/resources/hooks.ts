import * as z from 'zod';
import { attempt, messageOf } from '../../base/errors.ts';
import { ForeignRule, parseRule } from '../config/rules.ts';
import { Unsupported, Unusable } from './files.ts';
import { Found } from './found.ts';
import type { Fields, Path } from './json-file.ts';
import type { Place, Places } from './places.ts';
import type { SettingsFile } from './settings.ts';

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

/** Of the events, groups and handlers in one file. That is room for some 200 hooks. */
const MAX_PARTS = 600;

/** Files have `null` for "none", and front matter has only text. */
const optional = <T>(schema: z.ZodType<T>) => schema.nullish().transform((value) => value ?? undefined);
const Matcher = optional(
  z.string().refine((text) => text === '*' || attempt(() => new RegExp(text)), 'is not a regular expression'),
);
const Kind = z.object({ type: optional(z.string()), shell: optional(z.string()) });
const Handler = z.object({
  command: z.string().min(1),
  /** With these, `command` is a program, and no shell reads it. */
  args: optional(z.array(z.string())),
  timeout: optional(z.coerce.number().positive()),
  async: optional(z.union([z.boolean(), z.stringbool()])),
  /** A rule, such as `Bash(git *)`. */
  if: optional(z.string()),
  onFailure: optional(z.enum(['continue', 'block'])),
});

export interface Hook extends z.infer<typeof Handler>, Place {
  name: string;
  path: string;
  event: HookEvent;
  matcher: string;
  /** For a project's hook, the `env` of the project's settings. Trust covers it. */
  env?: Record<string, string>;
  /** The definition or skill that it belongs to, such as `agent reviewer`. It runs only while that is in use. */
  owner?: string;
}

/** A definition or a skill, whose front matter may have hooks. */
export interface HookOwner {
  name: string;
  path: string;
  personal: boolean;
  frontMatter: Fields;
}

export const ownerName = (kind: 'agent' | 'skill', name: string): string => `${kind} ${name}`;

type Source = Pick<Hook, 'path' | 'env' | 'owner' | keyof Place>;

/** The person's own, and all that the project ships, trusted or not. */
export function findHooks(
  places: Places,
  files: SettingsFile[],
  owners: Record<'agent' | 'skill', HookOwner[]>,
): Found<Hook> {
  const found = new Found<Hook>('hook');
  const variables = files.flatMap(({ personal, env }) => (personal ? [] : Object.entries(env)));
  const envOf = (personal: boolean) => (personal || variables.length === 0 ? undefined : Object.fromEntries(variables));
  for (const { path, directory, personal, maker, fields, text } of files) {
    // A broken settings file is recorded with its rules.
    if (maker !== 'agt' && !attempt(fields)) continue;
    const read = () => {
      // A file of hooks alone may leave out the outer `hooks`.
      const base = maker !== 'agt' || fields().keys([]).includes('hooks') ? ['hooks'] : [];
      new HookReader(fields(), { path, directory, personal, env: envOf(personal) }, found).read(base);
    };
    found.try('hooks', path, read, () => ({ personal, matcher: '', written: text }));
  }
  for (const kind of ['agent', 'skill'] as const) {
    for (const { name, path, personal, frontMatter } of owners[kind]) {
      const owner = ownerName(kind, name);
      const source = { path, directory: places.root, personal, env: envOf(personal), owner };
      const guard = () => ({ personal, matcher: '', owner, written: frontMatter.describe(['hooks']) });
      found.try('hooks', path, () => new HookReader(frontMatter, source, found).read(['hooks']), guard);
    }
  }
  return found;
}

/** Reads the hooks of one file. A part that is faulty costs only itself. */
class HookReader {
  #left = MAX_PARTS;

  constructor(
    private readonly fields: Fields,
    private readonly source: Source,
    private readonly found: Found<Hook>,
  ) {}

  read(base: Path): void {
    for (const key of this.fields.keys(base)) {
      const at = [...base, key];
      const event = events.find((each) => each.toLowerCase() === key.toLowerCase().replace(/[^a-z]/g, ''));
      if (!event) {
        if (/^[A-Z]/.test(key) || base.length > 0)
          this.found.skip(key, this.source.path, `agt has no ${key} event`, true);
        continue;
      }
      const groups = this.#try(event, '', at, () => {
        if (key !== event) throw new Unusable(`the event is spelled ${event}`);
        return this.fields.items(at);
      });
      // A definition's `Stop` is its delegate's.
      const meant = event === 'Stop' && this.source.owner?.startsWith('agent ') ? 'SubagentStop' : event;
      for (const group of groups ?? []) this.#readGroup(meant, group);
    }
  }

  #readGroup(event: HookEvent, at: Path): void {
    const group = this.#try(event, '', at, () => this.fields.read(at, z.object({ matcher: Matcher })));
    if (!group) return;
    const { matcher = '' } = group;
    const handlers = this.#try(event, matcher, at, () => this.fields.read([...at, 'hooks'], z.array(z.unknown())));
    for (const index of handlers?.keys() ?? []) {
      const path = [...at, 'hooks', index];
      const handler = this.#try(event, matcher, path, () => this.#handler(path));
      if (handler) this.found.items.push({ ...handler, ...this.source, name: nameOf(event, matcher), event, matcher });
    }
  }

  /** Undefined for a hook whose condition is about a tool that agt does not have. */
  #handler(at: Path): z.infer<typeof Handler> | undefined {
    const { type = 'command', shell = 'bash' } = this.fields.read(at, Kind);
    if (type !== 'command') throw new Unsupported(`agt runs only command hooks, and this is of type ${type}`);
    if (shell !== 'bash') throw new Unsupported(`agt runs hooks with bash, and this is for ${shell}`);
    const handler = this.fields.read(at, Handler);
    try {
      if (handler.if) parseRule(handler.if, 'deny');
      return handler;
    } catch (error) {
      if (error instanceof ForeignRule) return undefined;
      throw new Unusable(`its condition "${handler.if}" ${messageOf(error)}`);
    }
  }

  #try<T>(event: HookEvent, matcher: string, at: Path, read: () => T): T | undefined {
    if (this.#left-- === 0) throw new Unusable('it has too many hooks');
    const { path, personal, owner } = this.source;
    const guard = () =>
      event === 'PreToolUse' ? { personal, matcher, owner, written: this.fields.describe(at) } : undefined;
    return this.found.try(nameOf(event, matcher), path, read, guard);
  }
}

const nameOf = (event: HookEvent, matcher: string) => (matcher ? `${event} ${matcher}` : event);
