import * as z from 'zod';

/** More than any model writes at once, and little enough to parse and to show for approval. */
const MAX_INPUT_BYTES = 1024 * 1024;

export const terminal = z.string().optional();
export const timeout = z.number().nonnegative().optional();

export const boundedText = z
  .string()
  .refine((text) => Buffer.byteLength(text) <= MAX_INPUT_BYTES, 'is over 1 MB. Put it in a file, in parts');
