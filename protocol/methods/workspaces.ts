import * as z from 'zod';
import { Caller, ConversationInfo, Prompt, RunOptions, target } from '../shapes/conversation.ts';
import { method } from './define.ts';

const changed = z.object({ conversation: z.string(), files: z.array(z.string()) });

export const workspaceMethods = {
  'conversation.fork': method(
    'Starts one fork for each model, each in its own workspace.',
    {
      ...target,
      models: z.array(z.string()).min(1),
      prompt: Prompt.optional(),
      at: z.union([z.literal('start'), z.int()]).optional(),
      options: RunOptions.optional(),
      caller: Caller,
    },
    z.object({ forks: z.array(ConversationInfo), prompt: z.string().describe('the message that each takes on') }),
  ),
  'workspace.diff': method(
    'What a conversation changed.',
    { ...target, stat: z.boolean().optional() },
    z.object({ patch: z.string() }),
  ),
  'workspace.undo': method('Takes back the file changes of the last run or pick.', target, changed),
  'workspace.redo': method('Puts back what `workspace.undo` took.', target, changed),
};
