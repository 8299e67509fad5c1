import * as z from 'zod';
import { method } from './define.ts';

export const engines = ['podman', 'docker', 'kubernetes'] as const;

const Machine = z
  .object({
    name: z.string(),
    engine: z.enum(engines),
    image: z.string(),
    conversations: z.array(z.string()).describe('the ids of those that have a container there'),
  })
  .meta({ id: 'Machine' });
export type MachineInfo = z.infer<typeof Machine>;

export const machineMethods = {
  'machine.list': method('The machines in the config, and any others that are still in use.', {}, z.array(Machine)),
};
