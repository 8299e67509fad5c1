import * as z from 'zod';
import { AgtError } from '../../../base/errors.ts';
import { hasPlaceholder, placeholder } from '../../core/redact.ts';

/** More than any model writes at once, and little enough to parse and to show for approval. */
const MAX_INPUT_BYTES = 1024 * 1024;

export const terminal = z.string().optional();
export const timeout = z.number().nonnegative().optional();

export const boundedText = z
  .string()
  .refine((text) => Buffer.byteLength(text) <= MAX_INPUT_BYTES, 'is over 1 MB. Put it in a file, in parts');

/** Throws if text for a terminal holds the placeholder, which could end up in a file in place of the secret. */
export function refusePlaceholder(text: string): void {
  if (!hasPlaceholder(text)) return;
  throw new AgtError(
    `${placeholder} stands for a secret that you were not shown, and a command would take it literally. Have the shell read the value from its file or variable, or change the file with edit_file.`,
  );
}
