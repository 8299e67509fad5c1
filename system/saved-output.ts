import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Saved output per conversation: four outputs of the largest size, or many smaller. The oldest are deleted first. */
const MAX_BYTES = 32 * 1024 * 1024;
const MAX_FILES = 50;

/** Moves the host's file with a result's full text to where the agent may read it, and returns that text if it can. */
export async function keepOutput(
  from: string,
  path: string,
  redact = async (text: string) => text,
): Promise<string | undefined> {
  try {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const raw = await readFile(from, 'utf8');
    const text = await redact(raw);
    if (text !== raw) await writeFile(from, text);
    await rename(from, path);
    await prune(dirname(path));
    return text;
  } catch {
    // The disk is full, or the last daemon moved it just before it ended.
    await rm(from, { force: true });
  }
  return readFile(path, 'utf8').catch(() => undefined);
}

async function prune(directory: string): Promise<void> {
  const names = (await readdir(directory)).sort((a, b) => Number.parseInt(b, 10) - Number.parseInt(a, 10));
  let bytes = 0;
  for (const [index, name] of names.entries()) {
    bytes += (await stat(join(directory, name))).size;
    if (index > 0 && (index >= MAX_FILES || bytes > MAX_BYTES)) await rm(join(directory, name));
  }
}
