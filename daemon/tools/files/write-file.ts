import * as z from 'zod';
import type { Tool } from '../tool.ts';
import { changeTool } from './change.ts';
import type { FileContext } from './target.ts';
import { pathAliases } from './target.ts';

export const writeFileTool = (core: FileContext): Tool =>
  changeTool(core, {
    name: 'write_file',
    description: 'Create or replace a file, making its directories.',
    input: z.object({ path: z.string(), content: z.string(), append: z.boolean().optional() }),
    aliases: {
      tool: ['write', 'write_to_file', 'create_file'],
      arguments: { path: pathAliases, content: ['contents', 'file_text', 'text'] },
    },
    unlisted: ['append'],
    changeOf: ({ content, append }) => ({ content, append }),
  });
