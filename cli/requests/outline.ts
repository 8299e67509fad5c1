/** A tool's arguments as indented lines, since JSON's quotes and escapes hide what a person is asked to allow. */
export function outline(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return value === '' ? ['(empty)'] : String(value).split('\n');
  const isList = Array.isArray(value);
  const lines = Object.entries(value).flatMap(([key, each]) => {
    const [first = '', ...rest] = outline(each);
    if (isList) return [`- ${first}`, ...rest.map(indent)];
    const label = `${key.replaceAll('\n', '⏎')}:`;
    const isPlain = typeof each !== 'object' || each === null || Object.keys(each).length === 0;
    return isPlain && rest.length === 0 ? [`${label} ${first}`] : [label, ...[first, ...rest].map(indent)];
  });
  return lines.length > 0 ? lines : ['(none)'];
}

const indent = (line: string) => `  ${line}`;
