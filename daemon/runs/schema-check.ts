// Runs in a worker, because a schema's patterns can take any time.
import { Ajv } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { messageOf, UsageError } from '../../base/errors.ts';

const MAX_FAULTS = 10;

/** What is wrong with `json`, or undefined if it fits or is not given. Throws if the schema itself is wrong. */
export function misfit({ $schema, ...schema }: Record<string, unknown>, json?: string): string | undefined {
  const draft = String($schema ?? '');
  const Validator = draft.includes('2019') ? Ajv2019 : draft.includes('draft-0') ? Ajv : Ajv2020;
  const ajv = new Validator({ strict: false, allErrors: true, logger: false });
  formats.default(ajv);
  let validate: ReturnType<typeof ajv.compile>;
  try {
    validate = ajv.compile({ ...schema, $async: undefined });
  } catch (error) {
    throw new UsageError(`--schema is not a usable JSON Schema: ${messageOf(error)}. Correct it.`);
  }
  try {
    if (json === undefined || validate(JSON.parse(json))) return undefined;
  } catch (error) {
    return `It is not JSON: ${messageOf(error)}`;
  }
  const faults = validate.errors?.slice(0, MAX_FAULTS) ?? [];
  return faults
    .map(({ instancePath, message, params }) => `${instancePath || 'The value'} ${message} ${JSON.stringify(params)}`)
    .join('\n');
}
