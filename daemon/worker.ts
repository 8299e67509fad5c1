// What the daemon's worker threads run. `runJob` calls these by name, and copies their arguments and results.

import { checkIntegrity } from '../storage/database.ts';
import { searchEntries } from '../storage/search.ts';
import { serveJobs } from '../system/jobs.ts';
import { redactWith } from './core/redact-long.ts';
import { filesNamedIn } from './policy/rules/files-named.ts';
import { firstMatch, scriptsHandedOn } from './policy/rules/match.ts';
import { parseScript } from './policy/shell/script.ts';
import { secretsInFile } from './secrets/scan.ts';
import { textOf } from './tools/files/content.ts';
import { canMask } from './tools/files/masking.ts';
import { planChange } from './tools/files/plan.ts';
import { pageOf } from './tools/files/read-text.ts';

const jobs = {
  redactWith,
  secretsInFile,
  canMask,
  planChange,
  pageOf,
  textOf,
  firstMatch,
  filesNamedIn,
  scriptsHandedOn,
  parseScript,
  checkIntegrity,
  searchEntries,
  // Loaded on first use, since their libraries are slow to start.
  evaluate: async (expression: string) => (await import('./tools/utility/evaluate.ts')).evaluate(expression),
  misfit: async (schema: Record<string, unknown>, json?: string) =>
    (await import('./runs/schema-check.ts')).misfit(schema, json),
  pageText: async (bytes: Uint8Array, type: string, url: string) =>
    (await import('./tools/web/markdown.ts')).pageText(bytes, type, url),
};

type Table = typeof jobs;
declare module '../system/jobs.ts' {
  interface Jobs extends Table {}
}

serveJobs(jobs);
