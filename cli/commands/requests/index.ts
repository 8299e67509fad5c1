import type { Command } from '../../command.ts';
import { answer } from './answer.ts';
import { approve } from './approve.ts';
import { deny } from './deny.ts';
import { pending } from './pending.ts';
import { rules } from './rules.ts';

export const requestCommands: Command[] = [pending, approve, deny, answer, rules];
