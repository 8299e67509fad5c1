import type { Command } from '../../command.ts';

export const requestCommands: Command[] = [];
