import { appendFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

export const floods = {
  'log lines': (at) =>
    `2025-01-01T12:00:00.${at % 1000}Z INFO worker-${at % 16} handled request ${at} in ${at % 97} ms with status 200\n`,
  'coloured lines': (at) =>
    `\x1b[32m✓\x1b[0m \x1b[1mtest/case-${at}.ts\x1b[22m \x1b[2m> does what it should\x1b[0m \x1b[33m${at % 97}ms\x1b[39m\n`,
  'short lines': (at) => `${at}\n`,
};

/** A file of about that many megabytes, outside the project. */
export function writeFlood(agt, kind, megabytes) {
  const path = join(agt.root, `flood-${megabytes}`);
  let line = 0;
  do appendFileSync(path, Array.from({ length: 10_000 }, () => floods[kind](line++)).join(''));
  while (statSync(path).size < megabytes * 1e6);
  return { path, size: statSync(path).size };
}
