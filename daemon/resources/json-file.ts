import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import type * as z from 'zod';
import { Unusable } from './files.ts';

type Path = (string | number)[];

/** A JSON file, perhaps with comments and trailing commas, whose faults are told with their line. */
export class JsonFile {
  readonly #root: Node | undefined;

  /** Throws `Unusable`. */
  constructor(private readonly text: string) {
    const errors: ParseError[] = [];
    this.#root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (!first) return;
    const what = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw new Unusable(`it is not JSON (${what})`, this.#lineAt(first.offset));
  }

  /** The value at `path`. Throws `Unusable` unless it fits. */
  read<T>(path: Path, schema: z.ZodType<T>): T {
    const node = this.#root && findNodeAtLocation(this.#root, path);
    const result = schema.safeParse(node && getNodeValue(node));
    if (result.success) return result.data;
    const [{ path: below = [], message = '' } = {}] = result.error.issues;
    const whole = [...path, ...below.filter((key) => typeof key !== 'symbol')];
    const faulty = (this.#root && findNodeAtLocation(this.#root, whole)) ?? node;
    throw new Unusable(`${whole.join('.') || 'the file'}: ${message}`, this.#lineAt(faulty?.offset ?? 0));
  }

  #lineAt(offset: number): number {
    return this.text.slice(0, offset).split('\n').length;
  }
}
