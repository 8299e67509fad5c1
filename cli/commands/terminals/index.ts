import type { Command } from '../../command.ts';

export const terminalCommands: Command[] = [];
