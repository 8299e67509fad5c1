import { runJob } from '../../system/jobs.ts';
import { type Redactor, redactorOf } from './redact.ts';

/** Each secret is a pass over the text, so more characters than this in all are left to a worker thread. */
const MAX_INLINE = 64 * 1024 * 1024;

export const redactWith = (secrets: string[], text: string): string => redactorOf(secrets)(text);

export const redactLong = async (redact: Redactor, text: string): Promise<string> =>
  text.length > MAX_INLINE / redact.secrets().length ? runJob('redactWith', [redact.secrets(), text]) : redact(text);
