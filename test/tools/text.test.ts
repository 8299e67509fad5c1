import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { unifiedDiff } from '../../daemon/tools/files/diff.ts';
import { offsetsIn, toLf, withEndsOf } from '../../daemon/tools/files/line-ends.ts';
import { Page } from '../../daemon/tools/files/page.ts';
import { planChange } from '../../daemon/tools/files/plan.ts';

const seeded = { seed: 5, numRuns: 2000 };
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 40 });

test('whatever the bytes, an edit changes only its match, or is refused', async () => {
  const piece = fc.oneof(
    fc.uint8Array({ maxLength: 3 }),
    fc.string({ unit: 'grapheme', maxLength: 4 }).map((text) => Buffer.from(text)),
    fc
      .constantFrom([0xff, 0xfe], [0xfe, 0xff], [0xef, 0xbb, 0xbf], [0xed, 0xb2, 0x80])
      .map((bytes) => Buffer.from(bytes)),
  );
  let made = 0;
  const keepsTheRest = async (pieces) => {
    const around = (word) => Buffer.concat([Buffer.from(`${word}\n`), ...pieces]);
    const change = { edits: [{ old: 'the first line', new: 'another' }] };
    const planned = await planChange({
      name: 'a',
      bytes: around('the first line'),
      change,
      masking: { secrets: [] },
    }).catch((error) => void expect(error.message).toMatch(/is a binary file|in the encoding|was not found/));
    if (!planned) return;
    made++;
    expect(planned.bytes).toEqual(around('another'));
  };
  await fc.assert(fc.asyncProperty(fc.array(piece), keepsTheRest), { ...seeded, numRuns: 300 });
  expect(made).toBeGreaterThan(100);
});

test('a diff applies, wherever the change is', async () => {
  const lines = textOf('a\n', 'b\n', '\n', 'c');
  const applies = async (start, old, now, end) => {
    const [before, after] = [start + old + end, start + now + end];
    fc.pre(before !== after);
    expect(applyPatch(before, await unifiedDiff('a', before, after))).toBe(after);
  };
  await fc.assert(fc.asyncProperty(lines, lines, lines, lines, applies), { ...seeded, numRuns: 500 });
});

test('writing back what was read keeps every line end', () => {
  const texts = fc.oneof(textOf('a', 'b', '\n', '\r\n'), textOf('a', '\r'));
  fc.assert(
    fc.property(texts, (text) => withEndsOf(text, toLf(text)) === text),
    seeded,
  );
});

test('an offset in the text as read maps to the same place in the file', () => {
  const maps = (text) => {
    const [seen, offsetOf] = [toLf(text), offsetsIn(text)];
    for (let at = 0; at <= seen.length; at++) expect(toLf(text.slice(0, offsetOf(at)))).toBe(seen.slice(0, at));
  };
  fc.assert(fc.property(textOf('a', '\n', '\r\n'), maps), { ...seeded, numRuns: 300 });
});

test('following the offsets gives every line once, however the text arrives', () => {
  const lines = fc.array(
    textOf('a', 'b').map((line) => line.slice(0, 9)),
    { minLength: 1, maxLength: 30 },
  );
  const covers = (all, limit, pieceSize) => {
    const pieces = `${all.join('\n')}\n`.match(new RegExp(`[^]{1,${pieceSize}}`, 'g'));
    const got = [];
    for (let offset = 1; offset; ) {
      const page = new Page({ offset, lines: limit, characters: 20 }, (text) => text);
      for (const piece of pieces) page.add(piece);
      const shown = page.finish(true).split('\n');
      offset = Number(/offset (\d+)/.exec(shown.pop())?.[1]);
      got.push(...shown);
    }
    expect(got).toEqual(all);
  };
  fc.assert(fc.property(lines, fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 50 }), covers), seeded);
});

test('a diff with too many changes to minimise still applies, and shows only changed lines', async () => {
  const lines = Array.from({ length: 3000 }, (_, at) => (at % 3 ? `line ${at}\n` : '}\n'));
  const [before, after] = [
    lines.join(''),
    `${lines.map((line, at) => (at % 3 === 1 ? `new ${line}` : line)).join('')}end`,
  ];
  const diff = await unifiedDiff('a', before, after);
  expect(applyPatch(before, diff)).toBe(after);
  expect([diff.match(/^-line/gm).length, diff.match(/^\+new/gm).length, diff.match(/^[-+]}/m)]).toEqual([
    1000,
    1000,
    null,
  ]);
});
