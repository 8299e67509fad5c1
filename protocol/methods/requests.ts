import * as z from 'zod';
import { Caller, reference } from '../shapes/conversation.ts';
import { RequestInfo, RequestOutcome, SavedRule } from '../shapes/request.ts';
import { event, method, nothing } from './define.ts';

const request = z.string().min(1).describe('an id or a unique prefix of one');
const answering = { request, caller: Caller };
const project = z.string().startsWith('/').describe("the project's directory");

export const requestMethods = {
  'request.list': method(
    'Open requests, oldest first: all, or those of a conversation and its delegates.',
    { conversation: reference.optional() },
    z.array(RequestInfo),
  ),
  'request.get': method(
    'The request that the caller is about to answer. It fails as answering would.',
    answering,
    RequestInfo,
  ),
  'request.approve': method(
    'Allows a request. The first answer wins.',
    {
      ...answering,
      always: z.boolean().optional(),
      rules: z
        .array(z.string())
        .min(1)
        .max(20)
        .optional()
        .describe('prefixes for `always` to save in place of its own'),
    },
    z.object({ granted: z.string().nullable().describe('what `always` granted') }),
  ),
  'request.deny': method('Refuses a request.', { ...answering, reason: z.string().optional() }, nothing),
  'request.answer': method('Types a secret into the waiting program.', { ...answering, secret: z.string() }, nothing),
  'rule.list': method('Saved rules: of one project, or of all.', { project: project.optional() }, z.array(SavedRule)),
  'rule.remove': method(
    'Deletes saved rules, and returns them. If one is unknown, none is deleted.',
    { rules: z.array(z.string()).describe("ids, or the text of this project's rules"), project },
    z.array(SavedRule),
  ),
  'rule.check': method(
    "What `ask` mode would do with a command in the caller's directory. It does not run the command.",
    { command: z.string(), caller: Caller },
    z.object({ verdict: z.enum(['allow', 'ask', 'deny']), reason: z.string() }),
  ),
};

export const requestEvents = {
  'request.opened': event('Something waits for a person.', { conversation: z.string(), request: RequestInfo }),
  'request.closed': event('It was answered, or it lapsed.', {
    conversation: z.string(),
    request: z.string(),
    outcome: RequestOutcome,
  }),
};
