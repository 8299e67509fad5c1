/** What a person would call the call: its command, keys, path, URL or task. */
export function headline(input: Record<string, unknown>): string {
  const main = input.command ?? input.input ?? input.path ?? input.url ?? input.task ?? input.expression;
  if (typeof main === 'string') return main;
  return Object.keys(input).length > 0 ? JSON.stringify(input) : '';
}
