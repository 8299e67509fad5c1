import * as z from 'zod';
import { MAX_PROMPT_BYTES } from '../limits.ts';
import { efforts, modes } from '../modes.ts';
import { Usage } from './entry.ts';

export const Status = z.enum(['running', 'waiting', 'done', 'stopped', 'failed', 'interrupted']);
export type Status = z.infer<typeof Status>;

const Phase = z.enum(['thinking', 'summarising', 'retrying', 'delegating', 'checking']);
export type Phase = z.infer<typeof Phase>;

export const ConversationInfo = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    status: Status,
    reason: z.string().nullable().describe('why it stopped or failed'),
    limit: z.enum(['budget', 'max-steps', 'timeout']).nullable().describe('the limit that ended the run'),
    model: z.string(),
    effort: z.enum(efforts).nullable(),
    mode: z.enum(modes),
    workspace: z.string(),
    origin: z.string().nullable().describe('if the workspace is a copy, the directory that it stands in for'),
    parent: z.string().nullable(),
    kind: z.enum(['conversation', 'fork', 'delegate', 'race', 'mcp']),
    usage: Usage.describe('its own and that of its delegates; for a race, that of its contestants and its judge'),
    cache_share: z
      .number()
      .nullable()
      .describe('the share of `usage.input` that was read from the cache, from 0 to 1; null without input'),
    title: z.string().describe('the start of its first message'),
    activity: z.string().describe('what it is doing now, or the start of its last answer'),
    phase: Phase.nullable().describe('what a run is doing while no tool call is open'),
    context: z.object({ used: z.number(), size: z.number().nullable() }).describe('tokens'),
    unread: z.boolean().describe('its latest answer has been shown to nobody'),
    branch: z.string().nullable().describe('the git branch that its workspace is on now'),
    machine: z.string().nullable().describe('the machine that its terminals are on, unless that is this one'),
    denied: z.number().describe("how many calls and hosts were refused in the latest run, its delegates' included"),
    structured: z.boolean().optional().describe('the latest run was given a `schema`'),
    head: z.number().describe('the id of its latest entry, or 0'),
    started: z.number().nullable().describe('when the latest run began'),
    ended: z.number().nullable().describe('when the latest run ended'),
    updated: z.number(),
  })
  .meta({ id: 'Conversation' });
export type ConversationInfo = z.infer<typeof ConversationInfo>;

export const Caller = z
  .object({
    cwd: z.string().startsWith('/'),
    env: z.record(z.string(), z.string()).describe("keys stay in the daemon's memory; the rest reaches new shells"),
    pid: z.int().positive().optional(),
  })
  .meta({ id: 'Caller' });
export type Caller = z.infer<typeof Caller>;

const permissions = z.array(z.string().min(1).max(4096)).max(100);

const strings = z.record(z.string(), z.string());
const McpServer = z
  .strictObject({ command: z.array(z.string()), env: strings, url: z.string(), headers: strings })
  .partial();

export const RunOptions = z
  .strictObject({
    model: z.string().min(1),
    effort: z.enum(efforts),
    mode: z.enum(modes),
    budget: z.number().positive().describe('USD'),
    max_steps: z.int().positive(),
    timeout: z.number().positive().describe('seconds'),
    on_request: z.enum(['wait', 'deny']),
    term: z.string().min(1),
    on: z.string().min(1).describe('a machine from the config, for a new conversation or fork; it implies a copy'),
    allow: permissions.describe('allow rules; like the next two, it replaces what the conversation had'),
    allow_host: permissions.describe('hosts, as in `sandbox.hosts`'),
    until: z.string().min(1).max(100_000).describe('a command that must pass before the run is done'),
    schema: z.record(z.string(), z.unknown()).describe('a JSON Schema that the answer must fit'),
    tries: z.int().min(1).max(1000).describe('how many answers may be held to `until` or `schema`; 5 by default'),
    instructions: z.string().max(100_000).describe('joins the system prompt from here on'),
    mcp: z
      .record(z.string().regex(/^[\w.-]+$/), McpServer)
      .describe('further servers for this run, as under `[mcp]`; they are not stored'),
    add_dir: permissions.describe("further directories to read and write, from the caller's"),
  })
  .partial()
  .meta({ id: 'RunOptions' });
export type RunOptions = z.infer<typeof RunOptions>;

export const Prompt = z
  .string()
  .refine((text) => text.trim() !== '', 'is empty. Say what you want done')
  .refine((text) => Buffer.byteLength(text) <= MAX_PROMPT_BYTES, 'is over 4 MB. Put it in a file and name the file');

export const reference = z.string().describe('an id, a unique prefix of one, or a name');

/** Names a conversation, or means the latest one working in `cwd`. */
export const target = { conversation: reference.optional(), cwd: z.string().optional() };
