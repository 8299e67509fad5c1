import * as z from 'zod';
import type { AgentSide } from '../../terminals/agent-side.ts';
import { CTRL_C, decodeKeys } from '../../terminals/keys.ts';
import { screenEnd } from '../../terminals/secret-prompts.ts';
import { defineTool, type Tool } from '../tool.ts';
import { boundedText, refusePlaceholder, terminal, timeout } from './arguments.ts';

const DEFAULT_SECONDS = 10;

export const writeTerminalTool = (agent: AgentSide): Tool =>
  defineTool({
    name: 'write_terminal',
    effect: 'keys',
    aliases: { tool: ['write_stdin', 'send_keys'], arguments: { input: ['chars', 'keys', 'text'] } },
    description:
      'Type keys to drive an interactive program (prompt, REPL, vim, ssh); returns what changed. A newline is Enter, \\u0003 Ctrl+C, \\u001b Esc, \\u001b[A Up.',
    input: z.object({ input: boundedText, terminal, timeout }),

    async needs({ input, terminal: name }, call) {
      refusePlaceholder(input);
      const inspection = await agent.inspect(call, name, true);
      const { terminal, screen } = inspection;
      const keys = decodeKeys(input);
      const { cwd, notes, foreground, epoch } = terminal;
      return {
        kind: 'keys' as const,
        keys,
        commands: agent.commandsTyped(call, inspection, keys),
        cwd,
        sandboxed: notes.sandboxed,
        program: foreground ?? { name: notes.dialect ?? 'the shell', id: null },
        epoch,
        screen: call.scope.redact(screenEnd(screen)),
      };
    },

    run({ input, terminal, timeout = DEFAULT_SECONDS }, call, permit) {
      const keys = decodeKeys(input);
      // Ctrl+C skips the epoch check, because it suits whichever program is in the foreground by now.
      return agent.type(call, { terminal, seconds: timeout }, keys, keys === CTRL_C ? undefined : permit?.action.epoch);
    },

    recover: ({ terminal, timeout = DEFAULT_SECONDS }, call) => agent.rejoin(call, { terminal, seconds: timeout }),
  });
