import * as z from 'zod';
import { type Arguments, coerce, rename } from '../arguments.ts';
import type { Tool } from '../tool.ts';
import { changeTool } from './change.ts';
import type { FileContext } from './target.ts';
import { pathAliases } from './target.ts';

/** Each is one more pass over the file. */
const MAX_EDITS = 200;

const editAliases = {
  old: ['old_string', 'old_str', 'old_text', 'search'],
  new: ['new_string', 'new_str', 'new_text', 'replace'],
  all: ['replace_all'],
};

const input = z.object({
  path: z.string(),
  old: z.string().optional(),
  new: z.string().optional(),
  all: z.boolean().optional(),
  edits: z
    .array(z.strictObject({ old: z.string(), new: z.string(), all: z.boolean().optional() }))
    .max(MAX_EDITS)
    .optional(),
});

export const editFileTool = (core: FileContext): Tool =>
  changeTool(core, {
    name: 'edit_file',
    description:
      'Replace exact text in a file. old must match once, unless all is set. edits makes several, all or none.',
    input,
    aliases: {
      tool: ['edit', 'multi_edit', 'str_replace', 'replace', 'search_replace'],
      arguments: { path: pathAliases, ...editAliases },
    },
    mayBeEmpty: ['old', 'new'],
    translate: (given) => ({
      input: Array.isArray(given.edits) ? { ...given, edits: given.edits.map(renameEdit) } : given,
    }),
    changeOf({ old, new: replacement, all, edits = [] }) {
      const listed = edits.map((edit) => ({ ...edit, all: edit.all ?? all }));
      if (listed.length > 0 && !old && !replacement) return { edits: listed };
      if (old === undefined || replacement === undefined)
        throw new Error(`\`${old === undefined ? 'old' : 'new'}\` is missing. Give old and new, or edits.`);
      return { edits: [{ old, new: replacement, all }, ...listed] };
    },
  });

const renameEdit = (edit: unknown) =>
  edit && typeof edit === 'object' ? coerce(rename(edit as Arguments, [], editAliases), {}, ['old', 'new']) : edit;
