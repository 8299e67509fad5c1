import { attempt } from '../../../base/errors.ts';
import { isTable } from '../../../base/tables.ts';
import { both, either, Keywords, type Schema } from './keywords.ts';

/** In schemas and subschemas. This many take some 30,000 tokens at every step. */
const MAX_NODES = 2000;
/** Deeper than a real tool's arguments go. */
const MAX_DEPTH = 32;
/** Writing references out can grow a schema exponentially, so fewer are followed in a row until it fits. */
const REFERENCE_DEPTHS = [8, 4, 2, 1];

class TooLarge extends Error {}

/**
 * Rewrites a schema in the part of JSON Schema that every provider takes. The result may allow more than the original
 * does: it only guides the model, and the server checks the call.
 */
export function simplify(root: Record<string, unknown>): Schema {
  for (const maxReferences of REFERENCE_DEPTHS) {
    try {
      return new Simplifier(root, maxReferences).visit(root, 0, [root]);
    } catch (error) {
      if (!(error instanceof TooLarge)) throw error;
    }
  }
  throw new Error(`its schema has over ${MAX_NODES} parts`);
}

class Simplifier {
  #nodes = 0;

  constructor(
    private readonly root: Record<string, unknown>,
    private readonly maxReferences: number,
  ) {}

  /** `within` holds the root and the targets of the references that led here. */
  visit(node: unknown, depth: number, within: unknown[]): Schema {
    if (++this.#nodes > MAX_NODES) throw new TooLarge();
    if (!isTable(node) || depth > MAX_DEPTH) return {};
    const visit = (child: unknown) => this.visit(child, depth + 1, within);
    const visitAll = (list: unknown) => (Array.isArray(list) ? list.filter(isPossible).map(visit) : []);

    const own: Schema = keywordsOf(node);
    if (isTable(node.properties)) {
      const possible = Object.entries(node.properties).filter(([, child]) => isPossible(child));
      own.properties = Object.fromEntries(possible.map(([name, child]) => [name, visit(child)]));
    }
    // Keys that fit a pattern are allowed even where additional ones are not.
    const others = isTable(node.patternProperties)
      ? either(visitAll(Object.values(node.patternProperties)))
      : undefined;
    if (others) own.additionalProperties = others;
    else if (isTable(node.additionalProperties)) own.additionalProperties = visit(node.additionalProperties);
    else if (typeof node.additionalProperties === 'boolean') own.additionalProperties = node.additionalProperties;

    // Before 2020-12, a tuple was a list in `items`.
    const tuple = visitAll(node.prefixItems ?? node.items);
    if (tuple.length > 0) own.prefixItems = tuple;
    if (isTable(node.items)) own.items = visit(node.items);

    const choices = visitAll(node.anyOf ?? node.oneOf);
    const parts = [this.#follow(node.$ref, depth, within), ...visitAll(node.allOf), either(choices), own];
    return parts.reduce(both);
  }

  /** A reference that loops or goes too deep keeps its type and description. One that leads nowhere allows anything. */
  #follow(reference: unknown, depth: number, within: unknown[]): Schema {
    const target = typeof reference === 'string' ? resolve(this.root, reference) : undefined;
    if (!isTable(target)) return {};
    if (within.includes(target) || within.length > this.maxReferences) {
      return keywordsOf({ type: target.type, description: target.description });
    }
    return this.visit(target, depth + 1, [...within, target]);
  }
}

const keywordsOf = (node: Record<string, unknown>): Schema =>
  Object.fromEntries(Object.entries(Keywords.parse(node)).filter(([, value]) => value !== undefined));

/** `false` allows no value, and neither does `{ not: {} }`, which zod writes for `undefined`. */
const isPossible = (node: unknown) =>
  node !== false && !(isTable(node) && isTable(node.not) && Object.keys(node.not).length === 0);

/** Follows a JSON pointer such as `#/$defs/Page`. Nothing outside the schema is ever fetched. */
function resolve(root: unknown, reference: string): unknown {
  const [start, ...steps] = attempt(() => decodeURIComponent(reference))?.split('/') ?? [];
  if (start !== '#') return undefined;
  const child = (node: unknown, step: string): unknown =>
    Object(node)[step.replaceAll('~1', '/').replaceAll('~0', '~')];
  return steps.reduce(child, root);
}
