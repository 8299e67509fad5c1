import { runJob } from '../../system/jobs.ts';
import { type Redactor, redactorOf } from './redact.ts';

/** Each secret and each pattern is a pass over the text, so a longer one is left to a worker thread. */
const MAX_INLINE = 256 * 1024;

export const redactWith = (secrets: string[], text: string): string => redactorOf(secrets)(text);

export const redactLong = async (redact: Redactor, text: string): Promise<string> =>
  text.length > MAX_INLINE ? runJob('redactWith', [redact.secrets(), text]) : redact(text);
