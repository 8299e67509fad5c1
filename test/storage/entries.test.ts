import { join } from 'node:path';
import Database from 'better-sqlite3';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Bus } from '../../daemon/core/bus.ts';
import { Conversations } from '../../daemon/core/conversations.ts';
import { checkIntegrity } from '../../storage/database.ts';
import { searchEntries } from '../../storage/search.ts';
import { openStore } from '../../storage/store.ts';
import { useAgt } from '../support/agt.ts';
import { call, steps } from '../support/model.ts';
import { which } from '../support/process.ts';

const BLANK = { model: 'test/a', mode: 'ask', workspace: '/' };
/** One that waits to be indexed, one that is indexed at once, and one too long to be, of which two fill a sweep's batch. */
const TEXTS = [4, 70_000, 250_000].map((length) => 'word'.padEnd(length, 'x').replace('x', ' '));

test('transcripts stay whole and searchable through any forks and deletions, and nothing else stays', async () => {
  const { root } = await useAgt();
  let cases = 0;
  const action = fc.tuple(fc.constantFrom('add', 'add', 'add', 'fork', 'fork', 'delete'), fc.nat(), fc.nat());
  const property = fc.asyncProperty(fc.array(action, { minLength: 20, maxLength: 60 }), async (actions) => {
    const path = join(root, `${++cases}.db`);
    const store = openStore(path);
    const conversations = new Conversations(store, new Bus());
    const expected = new Map();
    const begin = (entries) =>
      expected.set(conversations.create({ ...BLANK, head: entries.at(-1)?.id ?? null }).id, entries);
    const check = () => {
      for (const [id, entries] of expected) {
        const { head } = conversations.get(id);
        const middle = entries.length >> 1;
        expect(store.entries.after(head, 0, 100)).toEqual(entries);
        expect(store.entries.after(head, entries[middle]?.id ?? 0, 2)).toEqual(entries.slice(middle + 1, middle + 3));
        expect(store.entries.messages(head)).toEqual(entries);
        expect(store.entries.firstMessage(head)).toEqual(entries[0]);
      }
      const reached = [...new Set([...expected.values()].flat().map(({ id }) => id))].sort((a, b) => b - a);
      const matches = searchEntries(path, 'word', 100);
      expect(matches.map(({ entry }) => entry)).toEqual(reached);
      for (const { conversation, entry } of matches)
        expect(expected.get(conversation).map(({ id }) => id)).toContain(entry);
      return reached.length;
    };
    for (const [kind, whose, where] of actions) {
      if (expected.size === 0) begin([]);
      const [id, entries] = [...expected][whose % expected.size];
      if (kind === 'add')
        entries.push(...conversations.append(id, [{ type: 'user', text: TEXTS[where % TEXTS.length] }]));
      else if (kind === 'fork') begin(entries.slice(0, entries.length - (where % 3)));
      else {
        store.conversations.delete(id);
        expected.delete(id);
        // Some sweeps meet several deleted conversations.
        if (where % 2 === 0) continue;
        await store.sweep();
        check();
      }
    }
    await store.sweep();
    const reached = check();
    expect(checkIntegrity(path)).toBe('ok');
    store.close();
    const database = new Database(path);
    const indexed = 'entries WHERE id <= (SELECT entry FROM indexed) AND length(text) < 100000';
    const count = (table) => database.prepare(`SELECT count(*) FROM ${table}`).pluck().get();
    expect([count('entries'), count('entry_text')]).toEqual([reached, count(indexed)]);
    database.close();
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test('text is read back as it was announced, and a title ends with a whole character', async () => {
  const agt = await useAgt({ script: steps('nul\0 half\ud83d whole😀') });
  const daemon = await agt.connect();
  const { id } = await daemon.call('conversation.create', { caller: agt.caller() });
  const announced = new Promise((resolve) =>
    daemon.on('entry', ({ entry }) => entry.type === 'assistant' && resolve(entry)),
  );
  await daemon.call('conversation.watch', { conversation: id });
  await agt.ok(['send', id, `${'x'.repeat(199)}😀`]);
  expect((await announced).text).toBe('nul\0 half\ufffd whole😀');
  expect((await agt.log(id)).at(-1)).toEqual(await announced);
  for (const { title } of [await daemon.call('conversation.get', { conversation: id }), ...(await agt.json(['ls']))])
    expect(title).toBe('x'.repeat(199));
});

test("a page is bounded by its calls' arguments too", async () => {
  const agt = await useAgt({ config: '[models."test/a"]\ncontext = 10000000' });
  const calls = Array.from(
    { length: 8 },
    () => call('write_file', { path: 'f', content: 'x'.repeat(1_500_000) }).calls[0],
  );
  const { id, entries } = await agt.perform([{ calls }], ['--mode', 'read-only']);
  const daemon = await agt.connect();
  for (const where of [{}, { after: 0 }]) {
    const page = await daemon.call('conversation.entries', { conversation: id, ...where });
    expect(page.filter(({ type }) => type === 'tool_call')).toHaveLength(3);
  }
  expect(await agt.log(id)).toEqual(entries.slice(0, -1));
});

test('a fork whose original is deleted while it is copied goes on, whole', async () => {
  const agt = await useAgt({ files: { f: 'f' } });
  const slowCopy = `#!/bin/sh\\nread x < ${agt.root}/slow; ${which('cp')} "$@"\\n`;
  agt.sh(`printf '${slowCopy}' > ../bin/cp; chmod +x ../bin/cp; mkfifo ../slow`);
  const { id } = await agt.perform([]);
  const forking = agt.start(['fork', id, '-p', 'again']);
  await forking.until('Copying');
  await agt.ok(['rm', id]);
  agt.sh('echo > ../slow');
  expect(await forking.done).toMatchObject({ code: 0 });
  const [fork, ...others] = await agt.json(['ls']);
  expect(others).toEqual([]);
  expect(agt.read(`${fork.workspace}/f`)).toBe('f');
  expect((await agt.log(fork.id)).filter(({ type }) => type === 'user').map(({ text }) => text)).toEqual([
    'go',
    'again',
  ]);
});
