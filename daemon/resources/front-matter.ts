import { FAILSAFE_SCHEMA, load, YAMLException } from 'js-yaml';
import { isTable } from '../../base/tables.ts';
import { type TextFile, Unusable } from './files.ts';
import { Fields } from './json-file.ts';

/** Real ones have a few hundred. */
const MAX_LENGTH = 32_000;

/** A Markdown file's front matter, and the rest of it. */
export class Document {
  constructor(
    private readonly fields: Record<string, unknown>,
    readonly body: string,
  ) {}

  /** For what is more than text. */
  get frontMatter(): Fields {
    return new Fields(this.fields);
  }

  /** On one line. */
  text(key: string): string {
    const value = this.fields[key];
    // An unquoted hint such as `[file]` is a list to YAML.
    const text = Array.isArray(value) ? `[${value.filter(isText).join(', ')}]` : isText(value) ? value : '';
    return text.replace(/\s{2,}|[^\S ]/g, ' ').trim();
  }

  flag(key: string): boolean | undefined {
    const value = this.text(key);
    return value ? /^(true|yes|on|1)$/i.test(value) : undefined;
  }

  /** From a list, from names between commas or spaces, or from a table of switches. */
  names(key: string): string[] | undefined {
    const value = this.fields[key];
    if (isText(value)) return value.match(/[^\s,([\]"']+(\([^)]*\))?/g) ?? undefined;
    if (Array.isArray(value)) return value.filter(isText);
    return value ? Object.entries(value).flatMap(([name, on]) => (on === 'true' ? name : [])) : undefined;
  }

  /** What stands in for a description. */
  get firstLine(): string {
    return /^[#\s]*(.+)/m.exec(this.body)?.[1]?.trim() ?? '';
  }
}

const isText = (value: unknown): value is string => typeof value === 'string';

const documents = new WeakMap<TextFile, Document>();

export function documentIn(file: TextFile): Document {
  const document = documents.get(file) ?? parseDocument(file.text);
  documents.set(file, document);
  return document;
}

/** Throws `Unusable`. */
export function parseDocument(text: string): Document {
  const opening = /^\s*---[ \t]*\n/.exec(text)?.[0];
  if (!opening) return new Document({}, text.trim());
  const firstLine = opening.split('\n').length;
  const rest = text.slice(opening.length);
  const closing = /^(---|\.\.\.)[ \t]*$/m.exec(rest);
  if (!closing) throw new Unusable('the front matter has no closing ---', firstLine - 1);
  if (closing.index > MAX_LENGTH) throw new Unusable(`the front matter is over ${MAX_LENGTH} characters`, firstLine);
  return new Document(fieldsOf(rest.slice(0, closing.index), firstLine), rest.slice(closing.index + 3).trim());
}

/** Other agents take a value that is not valid YAML as text, so real descriptions hold unquoted colons. */
function fieldsOf(yaml: string, firstLine: number): Record<string, unknown> {
  const whole = parse(yaml);
  if (!(whole instanceof YAMLException)) return whole;
  const fields: Record<string, unknown> = {};
  let line = firstLine;
  for (const block of yaml.split(/^(?=[a-z][\w-]*[ \t]*:)/m)) {
    const parsed = parse(block);
    const [, key, value = ''] = /^([\w-]+)[ \t]*:(.*)/s.exec(block) ?? [];
    if (!(parsed instanceof YAMLException)) Object.assign(fields, parsed);
    else if (key && !isLeftOpen(value.trim())) fields[key] = value.trim().replace(/^[|>][+-]?\n/, '');
    else throw new Unusable(`the front matter is not YAML (${parsed.reason})`, line);
    line += block.split('\n').length - 1;
  }
  return fields;
}

const closers: Record<string, string> = { '"': '"', "'": "'", '[': ']', '{': '}' };

function isLeftOpen(value: string): boolean {
  const closer = closers[value.charAt(0)];
  return closer !== undefined && !value.includes(closer, 1);
}

function parse(yaml: string): Record<string, unknown> | YAMLException {
  if (!/^\s*[^#\s]/m.test(yaml)) return {};
  try {
    const value = load(yaml, { schema: FAILSAFE_SCHEMA });
    return isTable(value) ? value : new YAMLException('expected `key: value`');
  } catch (error) {
    if (error instanceof YAMLException) return error;
    throw error;
  }
}
