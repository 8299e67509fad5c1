import * as z from 'zod';
import { namesAgent } from '../config/agents.ts';
import type { ActionOf } from '../core/action.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { defineTool, type Tool } from './tool.ts';

const input = z.object({
  task: z.string().min(1),
  model: z.string().optional().describe('PROVIDER/MODEL; default yours'),
  fork: z.boolean().optional(),
  agent: z.string().optional(),
  id: z.string().optional().describe('an earlier delegate to go on with'),
});
export type Assignment = z.infer<typeof input>;

export interface Delegator {
  /** The model that the child would have. */
  modelFor(assignment: Assignment, call: ToolCall): string;
  /** Starts the child and returns what the model should hear. */
  start(assignment: Assignment, call: ToolCall): Promise<string>;
  /** Like `start`, for a child that this call started before the daemon ended. Undefined if there is none. */
  rejoin(call: ToolCall): Promise<string | undefined>;
}

export const delegateTool = (delegator: Delegator): Tool =>
  defineTool({
    name: 'delegate',
    effect: 'delegate',
    aliases: { tool: ['task', 'agent'], arguments: { task: ['prompt'], agent: ['subagent_type'], id: ['resume'] } },
    description:
      'Give a self-contained task to a fresh agent; only its answer returns. Several calls run at once. With fork, start a rival instead, with your history and its own copy of the files.',
    input,
    concurrent: true,
    async needs(assignment, call): Promise<ActionOf<'fork' | 'outside-agent'> | undefined> {
      const model = delegator.modelFor(assignment, call);
      if (namesAgent(model, call.scope.config)) return { kind: 'outside-agent', model };
      return assignment.fork ? { kind: 'fork', model } : undefined;
    },
    run: (assignment, call) => delegator.start(assignment, call),
    recover: (_, call) => delegator.rejoin(call),
  });
