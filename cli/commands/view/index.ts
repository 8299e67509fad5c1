import type { Command } from '../../command.ts';

export const viewCommands: Command[] = [];
