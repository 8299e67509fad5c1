import { UsageError } from '../../../base/errors.ts';
import { caller } from '../../client/connect.ts';
import { forwardLine, readForward } from '../../print/ports.ts';
import { splitRules } from '../../requests/prompt.ts';
import type { SlashCommand } from './command.ts';

/** The commands that say what an agent may do, and who may reach it. */
export const leaveCommands: Record<string, SlashCommand> = {
  plan: {
    argument: '[TASK]',
    summary: 'Have the agent plan before it changes anything',
    async run({ view, session, send }, task) {
      await view.link.call('conversation.configure', {
        conversation: session.id,
        options: { mode: 'plan' },
        caller: caller(),
      });
      if (task) await send(task);
    },
  },
  always: {
    argument: 'PREFIX',
    summary: 'Approve the request, and save this rule',
    async run({ card }, prefix) {
      if (!card || !prefix) throw new UsageError('/always answers a request to run a command, as in /always npm test.');
      await card.approve(true, splitRules(prefix));
    },
  },
  forward: {
    argument: '[PORT[:LOCAL]]',
    summary: "Offer the sandbox's server on this machine",
    async run({ view, session }, given) {
      const forwards = given ? [readForward(given)] : session.unforwarded.map((port) => ({ port, local: port }));
      if (forwards.length === 0) throw new UsageError('No server in the sandbox waits to be forwarded. Name a port.');
      for (const forward of forwards)
        await view.link.call('port.forward', { conversation: session.id, caller: caller(), ...forward });
      return forwards.map(forwardLine).join('\n');
    },
  },
};
