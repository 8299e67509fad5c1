import type { Command } from '../../command.ts';
import { attach } from './attach.ts';
import { home } from './home.ts';
import { start } from './start.ts';

export const viewCommands: Command[] = [start, home, attach];
