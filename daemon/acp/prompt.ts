// What an agent is sent: the new messages, after whatever of the transcript its session does not know.
import type { ContentBlock } from '@agentclientprotocol/sdk/unstable';
import { clipMiddle } from '../../base/clip.ts';
import { textForModel } from '../../protocol/messages.ts';
import type { Attachment } from '../../protocol/shapes/attachment.ts';
import type { StoredEntry } from '../../storage/entries.ts';
import type { AttachmentFiles } from '../core/attachments.ts';

/** About 50,000 tokens, which leaves any agent room to work. */
const MAX_HISTORY = 200_000;
const MAX_RESULT = 2000;

const GO_ON =
  '[agt] Your work was interrupted. Go on with the task. Check what an unfinished call did before you repeat it.';

const text = (said: string): ContentBlock => ({ type: 'text', text: said });

const isWork = ({ type }: StoredEntry) => type !== 'user' && type !== 'notice' && type !== 'approval';

function asText(entry: StoredEntry): string {
  switch (entry.type) {
    case 'user':
      return textForModel(entry) && `Person: ${textForModel(entry)}`;
    case 'assistant':
      return entry.text && `Assistant: ${entry.text}`;
    case 'tool_call':
      return `Call of ${entry.name}: ${clipMiddle(entry.text, MAX_RESULT)}`;
    case 'tool_result':
      return `Result: ${clipMiddle(entry.text, MAX_RESULT)}`;
    case 'summary':
      return entry.text;
    default:
      return entry.type === 'notice' && entry.for_model ? `[agt] ${entry.text}` : '';
  }
}

/** `unheard` are the entries that the session does not know. `notes` are from agt. */
export async function promptOf(
  unheard: StoredEntry[],
  notes: string[],
  files: AttachmentFiles,
  takesImages: boolean,
): Promise<ContentBlock[]> {
  const start = unheard.findLastIndex(isWork) + 1;
  const history = unheard.slice(0, start).map(asText).filter(Boolean).join('\n\n');
  const blocks = history
    ? [
        text(
          `The conversation so far, in which the files were changed as it says:\n<history>\n${clipMiddle(history, MAX_HISTORY)}\n</history>`,
        ),
      ]
    : [];
  const latest = unheard.slice(start).filter(asText);
  for (const entry of latest) {
    blocks.push(text(entry.type === 'user' ? textForModel(entry) : asText(entry)));
    for (const file of entry.type === 'user' ? (entry.attachments ?? []) : [])
      blocks.push(await blockOf(file, files, takesImages));
  }
  return [
    ...blocks,
    ...notes.map((note) => text(`[agt] ${note}`)),
    ...(latest.length > 0 ? [] : [text(notes.length > 0 ? '[agt] Go on.' : GO_ON)]),
  ];
}

async function blockOf(
  { id, name, mime }: Attachment,
  files: AttachmentFiles,
  takesImages: boolean,
): Promise<ContentBlock> {
  const isImage = mime.startsWith('image/');
  const data = (!isImage || takesImages) && (await files.read(id, mime === 'application/pdf' ? 'text' : 'data'));
  if (!data) return text(`[agt] ${name} was attached, but cannot be passed on to you.`);
  return isImage
    ? { type: 'image', mimeType: mime, data: data.toString('base64') }
    : text(`<file name=${JSON.stringify(name)}>\n${data}\n</file>`);
}
