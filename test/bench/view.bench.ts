import { test } from 'vitest';
import { openStore } from '../../storage/store.ts';
import { useAgt } from '../support/agt.ts';
import { keys, open, WIDE, withTranscript } from '../view/support.ts';
import { cpuMilliseconds, median, megabytes, repeat, report, timed } from './measure.ts';

const PAGES = 10;
const answer = (at) => ({
  type: 'assistant',
  model: 'test/a',
  text: `Answer ${at}, with **some** \`markup\`.\n\n- a point\n- another\n\n\`\`\`js\nconst at = ${at};\n\`\`\``,
});

test('the view on a long transcript', async () => {
  const results = { open: {}, page: {}, cpu: {}, memory: {} };
  for (const count of [100, 10_000]) {
    const { agt, id } = await withTranscript(count, answer);
    await agt.ok(['daemon', 'start']);
    const rounds = await repeat(7, async () => {
      const view = open(agt, ['attach', id], WIDE);
      const opening = await timed(() => view.until(`Answer ${count},`));
      const pages = await repeat(PAGES, () => {
        const [first] = /Answer \d+,/.exec(view.screen());
        view.type(keys.pageUp);
        return timed(() => view.until((screen) => /Answer \d+,/.exec(screen)?.[0] !== first));
      });
      const round = { open: opening, page: median(pages), cpu: cpuMilliseconds(view.pid), memory: megabytes(view.pid) };
      view.type(keys.ctrl('d'));
      await view.exited;
      return round;
    });
    for (const name in results) results[name][`${count} entries:`] = median(rounds.map((round) => round[name]));
  }
  report('`agt attach` to the first picture', 'ms', results.open);
  report('A page up', 'ms', results.page);
  report(`CPU to open and turn ${PAGES} pages`, 'ms', results.cpu);
  report('Memory of the view', 'MB', results.memory);
});

test('home with many conversations', async () => {
  const results = { first: {}, all: {} };
  for (const count of [10, 1000, 10_000]) {
    const agt = await useAgt();
    const { id } = await agt.perform(['An answer']);
    await agt.ok(['daemon', 'stop']);
    const store = openStore(agt.paths.database);
    const original = store.conversations.get(id);
    store.transaction(() => {
      for (let at = 1; at < count; at++)
        store.conversations.insert({ ...original, id: `c${at}`, updated: original.updated - at });
    });
    store.close();
    await agt.ok(['daemon', 'start']);
    const rounds = await repeat(7, async () => {
      const view = open(agt, ['home'], WIDE);
      const [first, all] = await Promise.all([
        timed(() => view.until('An answer')),
        timed(() => view.until(`${count - 3} older`)),
      ]);
      view.type(keys.ctrl('d'));
      await view.exited;
      return { first, all };
    });
    for (const name in results) results[name][`${count} conversations:`] = median(rounds.map((round) => round[name]));
  }
  report('`agt home` to the first picture', 'ms', results.first);
  report('and to the whole list', 'ms', results.all);
});
