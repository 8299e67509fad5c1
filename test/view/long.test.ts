import { expect, test } from 'vitest';
import { TranscriptPane } from '../../cli/view/panes/transcript.ts';
import { History } from '../../cli/view/state/history.ts';
import { Canvas } from '../../cli/view/tty/canvas.ts';
import { keys, open, withTranscript } from './support.ts';

const longConversation = () => withTranscript(10_000, (at) => ({ type: 'notice', level: 'info', text: `note ${at}` }));

const notes = (screen) => [...screen.matchAll(/note (\d+)/g)].map(([, number]) => Number(number));

test('10,000 entries open at the end, scroll both ways without a gap, and End comes back', async () => {
  const { agt, id } = await longConversation();
  const view = open(agt, ['attach', id], { rows: 100 });
  let shown = notes(await view.until('note 10000'));
  const turn = async (key) => {
    const before = shown;
    view.type(key);
    shown = notes(
      await view.until((screen) =>
        notes(screen).every((note, at) => note !== before[at] && note === notes(screen)[0] + at),
      ),
    );
    expect(Math.abs(shown[0] - before[0])).toBeLessThanOrEqual(before.length + 1);
  };
  while (shown[0] > 9000) await turn(keys.pageUp);
  while (shown[0] < 9700) await turn(keys.pageDown);

  await agt.ok(['send', id, 'meanwhile']);
  await view.until('↑200');
  expect(notes(view.screen())).toEqual(shown);
  view.type(keys.end);
  await view.until(/note 10000\s+❯ meanwhile/);
});

const entries = (from, to) =>
  Array.from({ length: to - from }, (_, at) => ({ id: from + at, type: 'user', text: `note ${from + at}` }));

/** A pane on the entries 20 to 39 of a longer transcript, which the test hands it page by page. */
function paneInTheMiddle() {
  const history = { entries: entries(20, 40), hasNewer: true, hasOlder: true, seen() {} };
  const pane = new TranscriptPane({ history, draft: { text: '' }, queued: [] });
  const picture = () => {
    const canvas = new Canvas(40, 10);
    pane.draw(canvas, canvas.area, []);
    return notes(JSON.stringify(canvas.rows));
  };
  picture();
  return { history, pane, picture };
}

test('a page of entries that arrives late does not move what is being read', () => {
  const { history, pane, picture } = paneInTheMiddle();
  pane.scroll(-2);
  pane.scroll(8);
  const before = picture();
  history.entries = entries(20, 60);
  expect(picture()).toEqual(before);
});

test.each([8, -8])('a scroll of %i lines that comes before its entries is not lost', (lines) => {
  const { history, pane, picture } = paneInTheMiddle();
  pane.scroll(-2);
  pane.scroll(lines * 100);
  const [edge] = picture();
  pane.scroll(lines);
  expect(picture()[0]).toBe(edge);
  history.entries = entries(0, 60);
  expect(picture()[0]).toBe(edge + lines / 2);
});

test('opening fetches one page, and reading to the start keeps a bounded window', async () => {
  const { agt, id } = await longConversation();
  const daemon = await agt.connect();
  let loaded = () => {};
  const history = new History({ connected: true, call: (...args) => daemon.call(...args) }, id, () => loaded());
  await history.loadLatest();
  expect(history.entries).toHaveLength(100);
  while (history.entries[0].type !== 'user') {
    await new Promise((resolve) => {
      loaded = resolve;
      history.seen(0, 10, false);
    });
    expect(history.entries.length).toBeLessThanOrEqual(600);
  }
  expect(history.hasNewer).toBe(true);
});

test('a scroll that gets only a line further goes on when its entries arrive', () => {
  const [late, timely] = [paneInTheMiddle(), paneInTheMiddle()];
  for (const { pane, picture } of [late, timely]) {
    pane.scroll(-1000);
    pane.scroll(1);
    picture();
  }
  timely.history.entries = entries(0, 40);
  for (const { pane } of [late, timely]) pane.scroll(-9);
  expect(late.picture()[0]).toBe(20);
  late.history.entries = entries(0, 40);
  expect([late.picture()[0], timely.picture()[0]]).toEqual([16, 16]);
});
