import * as z from 'zod';
import { Caller } from '../shapes/conversation.ts';
import { method } from './define.ts';

const Check = z
  .object({
    name: z.string(),
    status: z.enum(['ok', 'warn', 'fail', 'skip']),
    detail: z.string(),
    fix: z.string().optional().describe('for `warn` and `fail`'),
    bytes: z.number().optional().describe('for a size'),
  })
  .meta({ id: 'Check' });
export type Check = z.infer<typeof Check>;

export const doctorMethods = {
  'doctor.check': method('Checks the config, keys, database and sandbox.', { caller: Caller }, z.array(Check)),
};
