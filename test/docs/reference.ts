// Makes the reference parts of docs/protocol.md from the method table.
import * as z from 'zod';
import { events, methods } from '../../protocol/methods/index.ts';

const named = new Map();

/** A schema in TypeScript's notation. Named shapes are collected, to be listed once. */
function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split('/').at(-1);
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.map(typeOf).join(' | ');
  if (Array.isArray(schema.type)) return schema.type.map((type) => typeOf({ type })).join(' | ');
  if (schema.enum || 'const' in schema)
    return (schema.enum ?? [schema.const]).map((value) => JSON.stringify(value)).join(' | ');
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(', ')}]`;
  if (schema.type === 'array') return `${typeOf(schema.items)}[]`;
  if (schema.properties)
    return `{${fieldsOf(schema)
      .map(({ field }) => field)
      .join(', ')}}`;
  return { integer: 'number', undefined: 'unknown' }[schema.type] ?? schema.type;
}

const fieldsOf = ({ properties, required = [] }) =>
  Object.entries(properties).map(([name, schema]) => ({
    name,
    field: `${name}${required.includes(name) ? '' : '?'}: ${typeOf(schema)}`,
    note: schema.description,
  }));

function read(schema) {
  const json = z.toJSONSchema(z.object({ it: schema }));
  for (const [name, shape] of Object.entries(json.$defs ?? {})) named.set(name, shape);
  return json.properties.it;
}

function block(schema, skip = new Set()) {
  if (!schema.properties) return typeOf(schema);
  const fields = fieldsOf(schema).filter(({ field }) => !skip.has(field));
  if (!fields.some(({ note }) => note) && fields.length < 5) return `{${fields.map(({ field }) => field).join(', ')}}`;
  return `{\n${fields.map(({ field, note }) => `  ${field}${note ? `  // ${note}` : ''}\n`).join('')}}`;
}

/** A union of objects is its common fields, then what each adds. */
function shape(schema) {
  const choices = schema.oneOf ?? schema.anyOf;
  if (!choices) return block(schema);
  const all = choices.map((choice) => fieldsOf(choice).map(({ field }) => field));
  const common = new Set(all[0].filter((field) => all.every((fields) => fields.includes(field))));
  const rest = choices.map((choice) => block(choice, common));
  return `${block(choices[0], new Set(all[0].filter((field) => !common.has(field))))} & (${rest.join(' | ')})`;
}

const section = (name, doc, code) => `### ${name}\n\n${doc ? `${doc}\n\n` : ''}\`\`\`ts\n${code}\n\`\`\``;

export function protocolReference() {
  const result = (schema) => (schema.items?.properties ? `${block(schema.items)}[]` : block(schema));
  return [
    '## Methods',
    ...Object.entries(methods).map(([name, row]) =>
      section(name, row.doc, `${block(read(row.params))} => ${result(read(row.result))}`),
    ),
    '## Events',
    ...Object.entries(events).map(([name, row]) => section(name, row.doc, block(read(row.payload)))),
    '## Shapes',
    ...[...named]
      .sort()
      .map(([name, schema]) =>
        section(name, schema.description?.replace(/^./, (first) => first.toUpperCase()).concat('.'), shape(schema)),
      ),
  ].join('\n\n');
}
