import * as z from 'zod';
import { Effect } from './entry.ts';

export const RequestInfo = z
  .object({
    id: z.string(),
    conversation: z.string(),
    name: z.string().optional().describe("the conversation's name"),
    kind: z.enum(['approval', 'secret']),
    tool: z.string(),
    effect: Effect.optional(),
    input: z.record(z.string(), z.unknown()),
    cwd: z.string(),
    reason: z.string().describe("why it asks; for a secret, the program's prompt"),
    diff: z.string().optional().describe('for a file change'),
    leaves_sandbox: z.boolean().optional().describe("it would run outside the sandbox, with the person's rights"),
    project_code: z.array(z.string()).optional().describe('what it would then run that the sandbox can write'),
    program: z.string().optional().describe('for keystrokes and secrets, who gets them'),
    screen: z.string().optional().describe("the end of that program's screen"),
    always: z.string().optional().describe('what `always` would grant, if anything'),
    rules: z.array(z.string()).optional().describe('the suggested prefixes, if the person may give others'),
    opened: z.number(),
  })
  .meta({ id: 'Request' });
export type RequestInfo = z.infer<typeof RequestInfo>;

export const RequestOutcome = z.enum(['approved', 'denied', 'answered', 'lapsed']);
export type RequestOutcome = z.infer<typeof RequestOutcome>;

export const SavedRule = z
  .object({
    id: z.number(),
    rule: z.string().describe('the words of a command, as a shell would read them'),
    exact: z.boolean().describe('it allows these words alone, and not every command that begins with them'),
    project: z.string(),
    kind: z.enum(['command', 'host']).describe('for a host, `rule` is `HOST:PORT`'),
  })
  .meta({ id: 'SavedRule' });
export type SavedRule = z.infer<typeof SavedRule>;
