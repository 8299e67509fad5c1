import type { Core } from '../../core.ts';
import type { Terminals } from '../../terminals/terminals.ts';
import type { Tool } from '../tool.ts';

export const terminalTools = (_core: Core, _terminals: Terminals): Tool[] => [];
