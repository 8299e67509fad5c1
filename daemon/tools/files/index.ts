import type { Tool } from '../tool.ts';
import { editFileTool } from './edit-file.ts';
import { readFileTool } from './read-file.ts';
import type { FileContext } from './target.ts';
import { writeFileTool } from './write-file.ts';

export const fileTools = (core: FileContext): Tool[] => [readFileTool(core), writeFileTool(core), editFileTool(core)];
