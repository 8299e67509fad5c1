import * as z from 'zod';
import { Caller } from '../shapes/conversation.ts';
import { event, method } from './define.ts';

export const daemonMethods = {
  'daemon.version': method("The daemon's version.", {}, z.string()),
  'daemon.status': method(
    'Who is listening.',
    {},
    z.object({ pid: z.number(), pty_host_pid: z.number().nullable(), socket: z.string(), version: z.string() }),
  ),
  'daemon.stop': method(
    'Ends the daemon, and with `all` every terminal. Live runs become `interrupted`.',
    {
      all: z.boolean().optional(),
      handover: Caller.optional().describe('asks for what `conversation.resume` needs to carry each live run on'),
    },
    z.array(z.object({ conversation: z.string(), caller: Caller })),
  ),
};

export const daemonEvents = {
  'daemon.stopping': event('The daemon is about to close this watching connection.', { restart: z.boolean() }),
};
