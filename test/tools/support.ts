import { afterAll, beforeAll } from 'vitest';
import { createAgt } from '../support/agt.ts';
import { call } from '../support/model.ts';

/** One daemon for a whole file or `describe`. The object is filled in before the first test. */
export function sharedAgt(options = {}) {
  const shared = {};
  beforeAll(async () => {
    Object.assign(shared, await createAgt(options));
  });
  afterAll(() => shared.close?.());
  return shared;
}

export const read = (path, rest) => call('read_file', { path, ...rest });
export const write = (path, content) => call('write_file', { path, content });
export const edit = (path, old, replacement, rest) => call('edit_file', { path, old, new: replacement, ...rest });
