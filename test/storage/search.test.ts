import { expect, test } from 'vitest';
import { useAgt } from '../support/agt.ts';

const found = async (agt, text) => (await agt.json(['search', text])).map((match) => match.text);

test('a word is found in any script, whatever its case and accents, and whatever stands beside it', async () => {
  const agt = await useAgt();
  const text =
    'これは日本語です 使用React开发 오류가 ข้อผิดพลาด một lỗi Ελλάς Straße 🥳party cafe\u0301s हिन्दी nul\0after';
  await agt.perform([text]);
  const hits = [
    '日本語',
    'react',
    '开发',
    '오류',
    'ผิดพลาด',
    'MOT loi',
    'ΕΛΛΑΣ',
    'strasse',
    'party',
    'cafés',
    'हिन्दी',
    'after',
  ];
  for (const word of hits) expect(await found(agt, word), word).toEqual([text]);
  for (const word of ['本日', 'でず', 'reac', 'cafe', '🥳']) expect(await found(agt, word), word).toEqual([]);
});

test('a match is shown with what surrounds it', async () => {
  const agt = await useAgt();
  await agt.perform([`${'日本 ß 😀 needles '.repeat(500)}one two three four five six NÉEDLE ${'😀'.repeat(500)}`]);
  expect(await found(agt, 'needle')).toEqual([`…three four five six NÉEDLE ${'😀'.repeat(46)}…`]);
});

test('an entry that repeats a word 400,000 times does not hang the daemon', async () => {
  const agt = await useAgt();
  await agt.perform(['error '.repeat(400_000)]);
  expect(await found(agt, 'error')).toEqual([`${'error '.repeat(20)}…`]);
});

test('all that was acknowledged is found after a crash, and after `rm` of entries indexed or not', async () => {
  const agt = await useAgt();
  const say = (name) => agt.ok(['run', '-n', name, `marker ${name}`]);
  await say('kept');
  await say('indexed');
  expect(await found(agt, 'marker')).toEqual(['marker indexed', 'marker kept']);
  await say('unindexed');
  await agt.ok(['rm', 'indexed', 'unindexed']);
  await say('later');
  await agt.crash('daemon');
  expect(await found(agt, 'marker')).toEqual(['marker later', 'marker kept']);
});

test('a search of very many words is refused', async () => {
  const agt = await useAgt();
  const words = (length) => Array.from({ length }, (_, at) => `w${at}`).join(' ');
  await agt.perform([words(1001)]);
  expect(await found(agt, words(1000))).toHaveLength(1);
  expect(await agt.run(['search', words(1001)])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('1000 words'),
  });
});
