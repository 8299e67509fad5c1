import { describeAttachment } from '../../../protocol/attachments.ts';
import type { Opened } from '../../../system/disk.ts';
import { formatOf, SIGNATURE_BYTES } from '../../attachments/formats.ts';
import { checkSize, prepare } from '../../attachments/prepare.ts';
import type { ToolCall, ToolOutput } from '../../core/tool-call.ts';
import { hashOf, MAX_WHOLE_BYTES } from './content.ts';

/** An image or a PDF as an attachment, or undefined for anything else. `hash` is as for a page of text. */
export async function readMedia(
  name: string,
  opened: Opened,
  call: ToolCall,
): Promise<(ToolOutput & { hash?: string }) | undefined> {
  if (opened.kind !== 'file') return undefined;
  const start = await opened.read(0, SIGNATURE_BYTES);
  if (!formatOf(start)) return undefined;
  const size = opened.facts.size;
  checkSize(name, start, size);
  const data = await opened.read(0, size);
  const file = await prepare(name, data, call.scope.redact, call.stopped);
  const hash = size <= MAX_WHOLE_BYTES ? hashOf(data) : undefined;
  return { text: `[${describeAttachment(file)}]`, files: [file], hash };
}
