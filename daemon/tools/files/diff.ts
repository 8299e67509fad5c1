/** Finding the shortest diff takes time that grows with the square of this. */
const MAX_EDITS = 1000;
/** All that is added is always shown. Of what a rewrite removes, this much tells what it was. */
const MAX_REMOVED = 2000;

/** A unified diff of two texts with LF line ends. `before` is undefined for a new file. */
export async function unifiedDiff(name: string, before: string | undefined, after: string): Promise<string> {
  const { structuredPatch } = await import('diff');
  const patch = before
    ? structuredPatch('', '', before, after, '', '', { context: 3, maxEditLength: MAX_EDITS })
    : undefined;
  const hunks = patch?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ]);
  const [from, to] = name.startsWith('/') ? [name, name] : [`a/${name}`, `b/${name}`];
  const header = [`--- ${before === undefined ? '/dev/null' : from}`, `+++ ${to}`];
  return `${[...header, ...(hunks ?? rewrite(before ?? '', after))].join('\n')}\n`;
}

const range = (start: number, length: number) => `${length ? start : start - 1},${length}`;

export const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, '').split('\n') : []);

function rewrite(before: string, after: string): string[] {
  const [removed, added] = [linesOf(before), linesOf(after)];
  return [
    `@@ -${range(1, removed.length)} +${range(1, added.length)} @@`,
    ...removed.slice(0, MAX_REMOVED).map((line) => `-${line}`),
    ...(removed.length > MAX_REMOVED ? [`\\ ${removed.length - MAX_REMOVED} more lines removed`] : []),
    ...added.map((line) => `+${line}`),
    ...(after && !after.endsWith('\n') ? ['\\ No newline at end of file'] : []),
  ];
}
