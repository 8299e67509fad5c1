import { inspect } from 'node:util';
import { findNodeAtLocation, getNodeValue, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import { Unusable } from './files.ts';

export type Path = (string | number)[];

const Table = z.record(z.string(), z.unknown()).nullish();
const List = z.array(z.unknown()).nullish();

/** What a file holds, read a part at a time so that a fault costs only that part. Each method throws `Unusable`. */
export class Fields {
  constructor(
    private readonly value: unknown,
    private readonly lineOf: (path: Path) => number | undefined = () => undefined,
  ) {}

  read<T>(path: Path, schema: z.ZodType<T>): T {
    const result = schema.safeParse(this.#at(path));
    if (result.success) return result.data;
    const [{ path: below = [], message = '' } = {}] = result.error.issues;
    const whole = [...path, ...below.filter((key) => typeof key !== 'symbol')];
    throw new Unusable(`${whole.join('.') || 'the file'}: ${message}`, this.lineOf(whole) ?? this.lineOf(path));
  }

  /** Of a table, which may be missing. */
  keys(path: Path): string[] {
    return Object.keys(this.read(path, Table) ?? {});
  }

  /** The paths of the items of a list, which may be missing. */
  items(path: Path): Path[] {
    return (this.read(path, List) ?? []).map((_, at) => [...path, at]);
  }

  /** Stands for a part, whatever its shape. The depth is bounded because YAML's aliases can nest without end. */
  describe(path: Path): string {
    return inspect(this.#at(path), { depth: 2, maxArrayLength: 20, breakLength: Number.POSITIVE_INFINITY });
  }

  #at(path: Path): unknown {
    return path.reduce(
      (value, key) => (Object.hasOwn(Object(value), key) ? Object(value)[key] : undefined),
      this.value,
    );
  }
}

/** JSON, perhaps with comments and trailing commas, whose faults are told with their line. Throws `Unusable`. */
export function parseJson(text: string): Fields {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const lineAt = (offset: number) => text.slice(0, offset).split('\n').length;
  const [first] = errors;
  if (first) {
    const what = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw new Unusable(`it is not JSON (${what})`, lineAt(first.offset));
  }
  return new Fields(root && getNodeValue(root), (path) => {
    const node = root && findNodeAtLocation(root, path);
    return node && lineAt(node.offset);
  });
}
