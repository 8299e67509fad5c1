import * as z from 'zod';
import { Caller, reference } from '../shapes/conversation.ts';
import { method } from './define.ts';

const Resource = z
  .object({
    kind: z.enum(['instructions', 'skill', 'command', 'agent', 'hook', 'mcp', 'rules']),
    name: z.string(),
    path: z.string(),
    tokens: z.number().describe('about what it adds to every request; for a server, its tools are not counted'),
    status: z
      .enum(['loaded', 'untrusted', 'error', 'skipped'])
      .describe('`error` is broken; `skipped` is sound, but unused'),
    reason: z.string().optional().describe('why it is skipped'),
    detail: z.string().optional().describe('its description, or what it would run'),
    hint: z.string().optional().describe('the arguments that `/NAME` takes; absent if it cannot be called so'),
    digest: z.string().optional().describe('stands for something that needs trust, exactly as it is'),
    declined: z.boolean().optional().describe('the person was asked to trust it, and said no'),
    waiver: z.string().optional().describe('for a guard that agt cannot run: the digest to trust, to be asked no more'),
    waived: z.boolean().optional(),
  })
  .meta({ id: 'Resource' });
export type Resource = z.infer<typeof Resource>;

const where = {
  conversation: reference.optional(),
  directory: z.string().optional().describe("without a conversation; default: the caller's"),
  caller: Caller,
};

export const setupMethods = {
  'setup.list': method('What a run there would load, and what it would skip.', where, z.array(Resource)),
  'setup.trust': method(
    'Trusts hooks, servers, allow rules and waivers, or records that the person declined to. Returns them as they then stand.',
    { ...where, digests: z.array(z.string()).describe('those that the person was shown'), trust: z.boolean() },
    z.array(Resource),
  ),
  'setup.vouch': method(
    'Vouches for what sandboxes have written in or around the directory, and ends their idle shells. Returns the directories.',
    where,
    z.array(z.string()),
  ),
  'setup.revoke': method(
    "Forgets all trust that holds in the directory's project. Returns how many were trusted.",
    where,
    z.number(),
  ),
};
