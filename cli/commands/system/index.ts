import type { Command } from '../../command.ts';
import { completion } from './completion.ts';
import { doctor } from './doctor.ts';
import { mcp } from './mcp.ts';

export const systemCommands: Command[] = [doctor, mcp, completion];
