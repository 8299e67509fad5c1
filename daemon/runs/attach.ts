import { UsageError } from '../../base/errors.ts';
import type { Attachment, FileSource } from '../../protocol/shapes/attachment.ts';
import type { Caller } from '../../protocol/shapes/conversation.ts';
import { prepare } from '../attachments/prepare.ts';
import { readNamedFile } from '../attachments/sources.ts';
import { loadConfig } from '../config/load.ts';
import type { NewAttachment } from '../core/attachments.ts';
import { redactor } from '../core/redact.ts';
import { secretSources } from '../secrets/secret-sources.ts';
import type { RunServices } from './services.ts';

interface Message {
  prompt?: string;
  files?: FileSource[];
  caller: Caller;
  /** The conversation that it goes to or forks, whose secrets are redacted too. */
  conversation?: string;
}

/** Stores a message's files, and has `send` send it. If any file is bad, nothing is sent or stored. */
export async function withAttachments<T>(
  services: RunServices,
  { prompt, files = [], caller, conversation }: Message,
  send: (attachments?: Attachment[]) => Promise<T>,
): Promise<T> {
  if (files.length === 0) return send();
  if (prompt === undefined) throw new UsageError('Files are attached to a message. Give a prompt too.');
  const { paths, models, secrets, attachments } = services;
  const { env, keys } = models.separateKeys(loadConfig(paths), caller.env);
  const learnt = conversation === undefined ? undefined : secrets.of(conversation);
  const redact = redactor(keys, env, learnt, (mentions) => secretSources.around(caller.cwd, env, mentions));
  await redact.refresh({ text: files.map(({ path = '' }) => path).join('\n') });
  const prepared: NewAttachment[] = [];
  for (const { path, data = '', name } of files) {
    const content = path === undefined ? Buffer.from(data, 'base64') : await readNamedFile(paths, caller.cwd, path);
    prepared.push(await prepare(name ?? path ?? 'attachment', content, redact));
  }
  return attachments.keep(prepared, send);
}
