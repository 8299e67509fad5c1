import type { Core } from '../../core.ts';
import type { Tool } from '../tool.ts';

export const utilityTools = (_core: Core): Tool[] => [];
