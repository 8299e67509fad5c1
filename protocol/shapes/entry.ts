import * as z from 'zod';
import { Attachment } from './attachment.ts';

export const Usage = z
  .object({
    input: z.number().describe('tokens, cached ones included'),
    cached: z.number(),
    output: z.number().describe('tokens, reasoning included'),
    cost: z.number().nullable().describe('USD; null when unknown'),
  })
  .meta({ id: 'Usage' });
export type Usage = z.infer<typeof Usage>;

export const Effect = z
  .enum(['none', 'read', 'edit', 'command', 'keys', 'terminal', 'close', 'delegate', 'external', 'network'])
  .meta({
    id: 'Effect',
    description:
      'what a tool does: nothing to files; reads a file; changes one; runs a command; types keys; opens or waits on a terminal; closes one; starts another agent; calls an outside server; connects to a host',
  });
export type Effect = z.infer<typeof Effect>;

export const Outcome = z
  .object({
    status: z.enum(['exited', 'input', 'secret', 'running', 'idle']),
    exit_code: z.number().nullable().describe('for `exited`'),
    terminal: z.string(),
    full_screen: z.boolean().optional().describe("the text is a full-screen program's screen, or its changed rows"),
    ports: z.array(z.number()).optional().describe('the TCP ports that the program listens on'),
  })
  .meta({ id: 'Outcome', description: "how a terminal stood when a call returned; the text's last line says it too" });
export type Outcome = z.infer<typeof Outcome>;

const NoticeKind = z
  .enum([
    'ending',
    'settings',
    'retry',
    'reply',
    'unanswered',
    'repeats',
    'late-answer',
    'terminal',
    'workspace',
    'sandbox',
    'machine',
    'mcp',
    'attachment',
    'situation',
    'setup',
    'instructions',
    'hook',
    'check',
    'shell',
    'rework',
    'other',
  ])
  .describe('what it is about; more kinds may come');
export type NoticeKind = z.infer<typeof NoticeKind>;

const entry = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({
    id: z.number().describe('grows along a transcript'),
    at: z.number().describe('milliseconds since 1970'),
    type: z.literal(type),
    text: z.string(),
    ...shape,
  });

const effect = Effect.optional().describe('absent if there is no such tool');
const attachments = z.array(Attachment).optional();
const call = z.number().describe('the id of the `tool_call` entry');

export const Entry = z
  .discriminatedUnion('type', [
    entry('user', {
      attachments,
      prepared: z
        .object({
          text: z.string().optional().describe('what the model gets in place of a `/NAME`'),
          skill: z.string().optional().describe('the skill that this loads'),
          blocked: z.boolean().optional().describe('a hook has kept it from the model'),
        })
        .optional()
        .describe('added once commands and hooks have had their turn, which is after its `entry` event'),
    }),
    // One for every response, even without text. The response's `tool_call` entries follow it directly.
    entry('assistant', { model: z.string(), reasoning: z.string().optional(), usage: Usage.optional() }),
    entry('tool_call', {
      name: z.string(),
      effect,
      input: z.record(z.string(), z.unknown()).describe('`{}` if the arguments could not be read'),
      sent: z
        .object({ name: z.string(), input: z.record(z.string(), z.unknown()) })
        .optional()
        .describe("the call as the model wrote it, if that was in another harness's terms"),
      rewritten: z.boolean().optional().describe('a hook has changed `input`, since its `entry` event'),
      note: z.string().optional().describe('what its result says of how the arguments were read'),
      problem: z.string().optional().describe('why it cannot run: its arguments were broken, unknown or cut off'),
      observed: z.boolean().optional().describe('an outside agent has made it by itself, and agt never runs it'),
      provider_id: z.string().optional().describe("the provider's own id for the call"),
    }),
    entry('tool_result', {
      call,
      name: z.string(),
      effect,
      error: z.boolean(),
      outcome: Outcome.optional(),
      attachments,
      diff: z.string().optional().describe('a file change, for people; the model does not get it'),
    }),
    entry('approval', {
      call,
      decision: z.enum(['allow', 'deny']),
      by: z.string().describe('the person, rule or mode behind the decision'),
      request: z.string().optional(),
    }),
    entry('summary', {
      keep: z.number().nullable().describe('the model sees this summary, then the entries from this id on'),
      skills: z.array(z.string()).optional().describe('the loaded skills that it repeats'),
      usage: Usage.optional(),
    }),
    entry('notice', {
      kind: NoticeKind,
      level: z.enum(['info', 'warning', 'error']),
      topic: z
        .string()
        .optional()
        .describe('of a `situation`, what has changed; of `instructions`, the file; of `rework`, what asks for it'),
      for_model: z.boolean().optional().describe('the model is told too'),
    }),
  ])
  .meta({ id: 'Entry' });
export type Entry = z.infer<typeof Entry>;
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>;
