import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { attempt } from '../../../base/errors.ts';
import { MAX_ATTACHMENTS, MAX_INLINE_BYTES } from '../../../protocol/limits.ts';
import type { FileSource } from '../../../protocol/shapes/attachment.ts';
import type { ConversationInfo } from '../../../protocol/shapes/conversation.ts';
import { expandHome } from '../../../system/home.ts';
import type { Link } from '../state/link.ts';

const MAX_MENTIONS = 1000;

/** The files of the message that is being written: images that were pasted, and those named after `@`. */
export class Attachments {
  /** By the marker that stands for each in the text. To delete the marker is to take the image out. */
  readonly #images = new Map<string, FileSource>();
  #count = 0;

  /** Returns its marker. */
  add(name: string, content: Buffer): string {
    const marker = `[image ${++this.#count}]`;
    this.#images.set(marker, { name, data: content.toString('base64') });
    this.#images.delete(`[image ${this.#count - MAX_ATTACHMENTS}]`);
    return marker;
  }

  /** If a paste is an image's path, as when a file is dropped on the terminal, adds that and returns its marker. */
  addFileAt(pasted: string): string | undefined {
    const text = pasted.trim().replace(/^(['"])(.*)\1$/, '$2');
    if (!/^(\/|~\/|file:).*\.(png|jpe?g|gif|webp)$/i.test(text)) return undefined;
    return attempt(() => {
      const path = text.startsWith('file:') ? fileURLToPath(text) : expandHome(text.replace(/\\(.)/g, '$1'), homedir());
      const stats = statSync(path);
      return stats.isFile() && stats.size <= MAX_INLINE_BYTES
        ? this.add(basename(path), readFileSync(path))
        : undefined;
    });
  }

  /** What a message has. An `@word` that is no file in the conversation's directory is only a word. */
  async of(text: string, link: Link, { id, workspace }: ConversationInfo): Promise<FileSource[] | undefined> {
    const mentioned = [...text.matchAll(/(?<=^|[\s(])@(?:"([^"\n]+)"|(\S+))/g)].flatMap(([, quoted, word = '']) =>
      quoted ? [quoted] : [word, word.replace(/[.,;:!?)]+$/, '')],
    );
    const among = [...new Set(mentioned)].slice(0, MAX_MENTIONS);
    const paths = among.length > 0 ? await link.call('workspace.files', { conversation: id, among }) : [];
    const files = [
      ...paths.map((path) => ({ path: resolve(workspace, path), name: path.slice(-255) })),
      ...[...this.#images].flatMap(([marker, image]) => (text.includes(marker) ? image : [])),
    ];
    return files.length > 0 ? files : undefined;
  }
}
