import { constants } from 'node:fs';
import { open, readFile, rm } from 'node:fs/promises';
import { messageOf, systemCode } from '../../base/errors.ts';
import type { Failed, MachineApi } from '../../protocol/machine.ts';
import { list, type Opened, replace, withFile } from '../../system/disk.ts';
import { followLinks } from '../../system/links.ts';
import type { Handlers } from '../../system/rpc-server.ts';
import { keepOutput } from '../../system/saved-output.ts';
import type { Copy } from './copy.ts';
import type { Results } from './results.ts';

/** Most source files then take one round trip. */
const HEAD_BYTES = 256 * 1024;

const failed = (error: unknown): Failed => ({ failure: { code: systemCode(error) ?? '', message: messageOf(error) } });

const read = async (opened: Opened, start: number, length: number) =>
  opened.kind === 'file' ? (await opened.read(start, length)).toString('base64') : '';

async function openFile(given: string) {
  const path = followLinks(given);
  const found = await withFile(path, async (opened) =>
    opened.kind === 'file'
      ? { kind: opened.kind, facts: opened.facts, head: await read(opened, 0, HEAD_BYTES) }
      : opened,
  ).catch(failed);
  return { path, found };
}

async function upload(path: string, offset: number, data: string): Promise<null> {
  const file = await open(path, constants.O_WRONLY | constants.O_CREAT | constants.O_APPEND, 0o600);
  try {
    await file.truncate(offset);
    await file.appendFile(data, 'base64');
    return null;
  } finally {
    await file.close();
  }
}

const take = (path: string) => readFile(path).finally(() => rm(path, { force: true }));

export const fileHandlers = (
  results: Results,
  copy: Copy,
): Pick<Handlers<MachineApi>, keyof MachineApi['methods'] & `file.${string}`> => ({
  'file.open': ({ path }) => openFile(path).catch(failed),
  'file.read': ({ path, start, length }) => withFile(path, (opened) => read(opened, start, length)).catch(failed),
  'file.list': ({ path }) => list(path).catch(failed),
  'file.upload': ({ path, offset, data }) => upload(path, offset, data).catch(failed),
  'file.replace': ({ id, path, begun, data, previous, tag }) =>
    results
      .once(id, async () => {
        const bytes = Buffer.concat([...(begun ? [await take(begun)] : []), Buffer.from(data, 'base64')]);
        copy.follow(path);
        return replace(path, bytes, previous, tag);
      })
      .catch(failed),
  'file.keepOutput': async ({ from, path }) => (await keepOutput(from, path)) ?? null,
});
