import * as z from 'zod';
import { Caller, reference } from '../shapes/conversation.ts';
import { RequestInfo } from '../shapes/request.ts';
import { event, method, nothing } from './define.ts';

const answering = { request: z.string().describe('an id or a unique prefix of one'), caller: Caller };

export const requestMethods = {
  'request.list': method('Open requests, oldest first.', { conversation: reference.optional() }, z.array(RequestInfo)),
  'request.approve': method(
    'Allows a request. The first answer wins.',
    { ...answering, always: z.boolean().optional() },
    z.object({ granted: z.string().nullable().describe('what `always` granted') }),
  ),
  'request.deny': method('Refuses a request.', { ...answering, reason: z.string().optional() }, nothing),
  'request.answer': method('Types a secret into the waiting program.', { ...answering, secret: z.string() }, nothing),
};

export const requestEvents = {
  'request.opened': event('Something waits for a person.', { conversation: z.string(), request: RequestInfo }),
  'request.closed': event('It was answered, or it lapsed.', {
    conversation: z.string(),
    request: z.string(),
    outcome: z.enum(['approved', 'denied', 'answered', 'lapsed']),
  }),
};
