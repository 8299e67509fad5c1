import * as z from 'zod';
import { isRemote } from '../../core/copy-roots.ts';
import type { AgentSide } from '../../terminals/agent-side.ts';
import { defineTool, startOver, type Tool } from '../tool.ts';

export const newTerminalTool = (agent: AgentSide): Tool =>
  defineTool({
    name: 'new_terminal',
    effect: 'terminal',
    aliases: { arguments: { name: ['terminal'] } },
    description: 'Open another shell, e.g. for a server. sandbox:false asks to leave a sandbox.',
    input: z.object({ name: z.string(), sandbox: z.boolean().optional() }),

    async needs({ name, sandbox }, { scope }) {
      const cwd = agent.checkNew(scope, name);
      return sandbox === false && scope.conversation.mode === 'auto' && !isRemote(scope.conversation)
        ? { kind: 'leave-sandbox' as const, cwd }
        : undefined;
    },

    async run({ name }, { scope }, permit) {
      // Leave the sandbox only if that was approved. A terminal opened in another mode is confined like any other once
      // the mode is auto.
      const left = permit?.action.kind === 'leave-sandbox';
      const { cwd } = await agent.create(scope, name, left);
      return `Opened terminal ${name} in ${cwd}${left ? ', outside the sandbox' : ''}.`;
    },

    recover: startOver,
  });
