import { randomUUID } from 'node:crypto';
import { CHUNK_BYTES, type Failed, REMOTE_STATE } from '../../../protocol/machine.ts';
import type { Disk, Opened } from '../../../system/disk.ts';
import type { RemoteCaller } from './link.ts';

/** Throws a system call's failure as if the call had been made here. */
function unlessFailed<T>(result: T | Failed): T {
  if (typeof result !== 'object' || result === null || !('failure' in result)) return result;
  throw Object.assign(new Error(result.failure.message), { code: result.failure.code });
}

export const scratchFile = (): string => `${REMOTE_STATE}/${randomUUID()}.part`;

export async function* download(host: RemoteCaller, path: string, from = 0, length = Infinity): AsyncGenerator<Buffer> {
  for (let start = from; start < from + length; ) {
    const wanted = Math.min(CHUNK_BYTES, from + length - start);
    const chunk = Buffer.from(unlessFailed(await host.call('file.read', { path, start, length: wanted })), 'base64');
    yield chunk;
    if (chunk.length < wanted) return;
    start += chunk.length;
  }
}

/** Returns the scratch file that it wrote. */
export async function upload(host: RemoteCaller, chunks: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<string> {
  const path = scratchFile();
  let offset = 0;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; at += CHUNK_BYTES) {
      const data = chunk.toString('base64', at, at + CHUNK_BYTES);
      unlessFailed(await host.call('file.upload', { path, offset: offset + at, data }));
    }
    offset += chunk.length;
  }
  return path;
}

/** Follows a path in a container. The disk that it returns has the start of that file already, which saves a round trip. */
export async function openRemote(host: RemoteCaller, given: string): Promise<{ path: string; disk: Disk }> {
  const { path, found } = unlessFailed(await host.call('file.open', { path: given }));

  function opened(): Opened {
    const file = unlessFailed(found);
    if (file.kind !== 'file') return file;
    const head = Buffer.from(file.head, 'base64');
    const read = async (start: number, length: number) => {
      if (start + length <= head.length || file.facts.size <= head.length) return head.subarray(start, start + length);
      const chunks = [];
      for await (const chunk of download(host, path, start, length)) chunks.push(chunk);
      return Buffer.concat(chunks);
    };
    return { kind: 'file', facts: file.facts, read };
  }

  const disk: Disk = {
    withFile: async (_, use) => use(opened()),
    list: async (directory) => unlessFailed(await host.call('file.list', { path: directory })),
    async replace(_, bytes, previous, tag) {
      const whole = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
      const last = Math.max(0, whole.length - CHUNK_BYTES);
      const begun = last > 0 ? await upload(host, [whole.subarray(0, last)]) : undefined;
      const data = whole.toString('base64', last);
      return unlessFailed(await host.call('file.replace', { id: randomUUID(), path, begun, data, previous, tag }));
    },
  };
  return { path, disk };
}
