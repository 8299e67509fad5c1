import type { Command } from '../../command.ts';
import { acp } from './acp.ts';
import { completion } from './completion.ts';
import { context } from './context.ts';
import { doctor } from './doctor.ts';
import { mcp } from './mcp.ts';
import { trust } from './trust.ts';

export const systemCommands: Command[] = [context, trust, doctor, acp, mcp, completion];
