import { AgtError } from '../../base/errors.ts';
import { Conflict } from '../workspaces/writing/apply.ts';

/** Adds the next step to the error for a conflict. */
export const withAdvice = <T>(work: Promise<T>, advice: string): Promise<T> =>
  work.catch((error) => {
    throw error instanceof Conflict ? new AgtError(`${error.message} ${advice}`) : error;
  });

export const editedSince = (command: 'undo' | 'rewind'): string =>
  `They have been edited since. Set those edits aside and ${command} again, or keep a file as it is with \`--except FILE\`.`;
