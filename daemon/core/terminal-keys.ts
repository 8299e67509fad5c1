// A terminal's key, and where its files are.

import { join } from 'node:path';
import { REMOTE_STATE } from '../../protocol/machine.ts';
import type { Paths } from '../../system/paths.ts';

/** In a container. */
export const remotePaths = { terminals: `${REMOTE_STATE}/terminals` };

export const keyOf = (conversation: string, name: string): string => `${conversation}:${name}`;

/** The conversation that owns a terminal, or undefined for a person's own terminal. */
export const ownerOf = (key: string): string | undefined => /^(.+):/.exec(key)?.[1];

/** A terminal's directory. It is outside `paths.terminals/ID`, the saved output that a sandboxed shell can read. */
export const directoryOf = (paths: Pick<Paths, 'terminals'>, key: string): string =>
  join(paths.terminals, ownerOf(key) ? 'shells' : 'own', ...key.split(':'));

/** The directory of a conversation's saved output. */
export const outputDirectory = (paths: Pick<Paths, 'terminals'>, conversation: string): string =>
  join(paths.terminals, conversation);
