import type { Core } from '../../core.ts';
import type { Tool } from '../tool.ts';

export const fileTools = (_core: Core): Tool[] => [];
