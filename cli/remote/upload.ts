import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { formatBytes } from '../../base/bytes.ts';
import { AgtError, attempt, UsageError } from '../../base/errors.ts';
import { quote } from '../../base/shell-quote.ts';
import { MAX_FILE_BYTES } from '../../protocol/limits.ts';
import { isStdin, isStream, nameOfFile, openFile } from '../files.ts';
import { exitCodeOf, explain, ssh } from './ssh.ts';

/**
 * Copies each `--file` and `--schema` that exists here to `host`, and runs `command` with the copies in their place. Any other path is
 * left for the host to find, and stdin reaches it anyway.
 */
export async function withUploads(host: string, args: string[], command: (args: string[]) => Promise<number>) {
  const directory = `/tmp/agt-upload-${randomUUID()}`;
  const rewritten = [...args];
  let hasUploaded = false;
  try {
    for (let at = 0; at < args.length && args[at] !== '--'; at++) {
      const match = /^(--file|--schema)(?:=(.*))?$/s.exec(args[at] ?? '');
      const path = match && (match[2] ?? args[++at]);
      if (!path || isStdin(path) || !(isStream(path) || attempt(() => statSync(path).isFile()))) continue;
      const copy = `${directory}/${at}/${nameOfFile(path)}`;
      // Without -p, mkdir fails on a directory that someone else has made.
      const create = `umask 077 && mkdir ${hasUploaded ? '' : directory} ${directory}/${at} && cat >${quote(copy)}`;
      await upload(host, path, create, () => {
        hasUploaded = true;
      });
      rewritten[at] = match?.[2] === undefined ? copy : `${match[1]}=${copy}`;
    }
    return await command(rewritten);
  } finally {
    if (hasUploaded) await exitCodeOf(ssh(host, `rm -rf ${directory}`, ['-T'], 'ignore'));
  }
}

async function upload(host: string, path: string, script: string, onCreated: () => void): Promise<void> {
  const tooLarge = new UsageError(
    `${path} is over ${formatBytes(MAX_FILE_BYTES)}, which is the limit. Make it smaller.`,
  );
  if (!isStream(path) && statSync(path).size > MAX_FILE_BYTES) throw tooLarge;
  const child = ssh(host, script, ['-T'], ['pipe', 'ignore', 'inherit']);
  async function* bounded(chunks: AsyncIterable<Buffer | string>) {
    let size = 0;
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > MAX_FILE_BYTES) throw tooLarge;
      yield chunk;
    }
  }
  const sending = child.stdin && pipeline(openFile(path), bounded, child.stdin).catch((error: unknown) => error);
  const code = await exitCodeOf(child);
  if (code !== 0) throw new AgtError(explain(host, code) ?? `${path} could not be copied to /tmp on ${host}.`);
  onCreated();
  const failure = await sending;
  if (failure) throw failure;
}
