export type Table = Record<string, unknown>;

/** An object as JSON, TOML or YAML would give it. */
export const isTable = (value: unknown): value is Table =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);

/** Later layers win. Tables merge, and anything else is replaced. */
export function merge(...layers: unknown[]): Table {
  const merged = new Map<string, unknown>();
  for (const [key, value] of layers.filter(isTable).flatMap((layer) => Object.entries(layer))) {
    if (value !== undefined) merged.set(key, isTable(value) ? merge(merged.get(key), value) : value);
  }
  return Object.fromEntries(merged);
}
