import { mkdir, writeFile } from 'node:fs/promises';

// Snapshots hold the person's files, so all that agt keeps beside them is for its owner alone.

export const makePrivateDirectory = (path: string) => mkdir(path, { recursive: true, mode: 0o700 });

export const writePrivateFile = (path: string, text: string, { flush = false } = {}) =>
  writeFile(path, text, { mode: 0o600, flush });
