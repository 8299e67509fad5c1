import * as z from 'zod';
import { MAIN, terminalOf } from '../../terminals/addresses.ts';
import { needsToRead, permittedTarget, type Read, readPage } from '../files/read-file.ts';
import type { FileContext } from '../files/target.ts';
import { defineTool, startOver, type Tool } from '../tool.ts';

/** More than a person scrolls through, and little enough to send to every viewer. */
const SHOWN = { offset: 1, lines: 5000, characters: 200_000, forPerson: true };

export const showTool = (core: FileContext): Tool =>
  defineTool<{ terminal?: string; path?: string }, Read>({
    name: 'show',
    effect: 'none',
    description: 'Bring a terminal or a file to the front for the person watching.',
    input: z.object({ terminal: z.string().optional(), path: z.string().optional() }),
    needs: async ({ path }, call) => (path === undefined ? undefined : needsToRead(core, call, path)),
    async run({ terminal = MAIN, path }, call, permit) {
      const conversation = call.scope.conversation.id;
      if (path === undefined) {
        // Throws, naming the right ones, for a terminal that does not exist.
        terminalOf(core, call.scope.conversation, terminal);
        core.bus.publish('show', { conversation, terminal });
        return `Terminal ${terminal} is in front for anyone who is attached.`;
      }
      const target = await permittedTarget(core, call, path, permit);
      const { text } = await readPage(core, path, target, SHOWN, call);
      core.bus.publish('show', { conversation, path: target.name, text });
      return `${target.name} is in front for anyone who is attached.`;
    },
    recover: startOver,
  });
