import { formatBytes } from '../base/bytes.ts';
import type { Attachment } from './shapes/attachment.ts';
import type { Entry } from './shapes/entry.ts';

export const attachmentsOf = (entry: Entry): Attachment[] => ('attachments' in entry && entry.attachments) || [];

export const isImage = ({ mime }: Pick<Attachment, 'mime'>): boolean => mime.startsWith('image/');
export const isPdf = ({ mime }: Pick<Attachment, 'mime'>): boolean => mime === 'application/pdf';

/** Such as `image, 800×600` or `PDF, 3 pages`. */
export function describeContent(attachment: Attachment): string {
  const { width, height, pages, bytes } = attachment;
  if (isImage(attachment)) return `image, ${width}×${height}`;
  return isPdf(attachment) ? `PDF, ${pages} page${pages === 1 ? '' : 's'}` : `text, ${formatBytes(bytes)}`;
}

export const describeAttachment = (attachment: Attachment): string =>
  `${attachment.name} (${describeContent(attachment)})`;
