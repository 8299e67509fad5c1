import { readFileSync, statSync } from 'node:fs';
import { messageOf, UsageError } from '../base/errors.ts';
import { isTable, type Table } from '../base/tables.ts';
import { decode } from '../system/encoding.ts';

const MAX_SCHEMA_BYTES = 1024 * 1024;

/** The JSON Schema in a file, for `--schema`. */
export function readSchema(path: string): Table {
  const refuse = (why: string) =>
    new UsageError(`--schema cannot use ${path}: ${why}. Name a file with a JSON Schema.`);
  let schema: unknown;
  try {
    if (statSync(path).size > MAX_SCHEMA_BYTES) throw new Error('it is over 1 MB');
    schema = JSON.parse(decode(readFileSync(path)) ?? '');
  } catch (error) {
    throw refuse(messageOf(error));
  }
  if (!isTable(schema)) throw refuse('it holds no JSON object');
  return schema;
}
