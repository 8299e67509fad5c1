import type { FileContext } from '../files/target.ts';
import type { Tool } from '../tool.ts';
import { calculatorTool } from './calculator.ts';
import { clockTool } from './clock.ts';
import { showTool } from './show.ts';

export const utilityTools = (core: FileContext): Tool[] => [calculatorTool(), clockTool(core), showTool(core)];
