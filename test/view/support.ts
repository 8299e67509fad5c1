import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { openStore } from '../../storage/store.ts';
import { createAgt, useAgt } from '../support/agt.ts';
import { steps } from '../support/model.ts';

export const keys = {
  enter: '\r',
  escape: '\x1b',
  up: '\x1b[A',
  down: '\x1b[B',
  left: '\x1b[D',
  end: '\x1b[F',
  pageUp: '\x1b[5~',
  pageDown: '\x1b[6~',
  shiftTab: '\x1b[Z',
  terminal: '\x1d',
  ctrl: (letter) => String.fromCharCode(letter.charCodeAt(0) - 96),
  paste: (text) => `\x1b[200~${text}\x1b[201~`,
  click: (x, y) => `\x1b[<0;${x + 1};${y + 1}M\x1b[<0;${x + 1};${y + 1}m`,
  wheelUp: (x, y) => `\x1b[<64;${x + 1};${y + 1}M`,
};

export const WIDE = { cols: 160, rows: 48 };

/** One daemon for a file's tests. */
export function sharedAgt(options) {
  const agt = {};
  beforeAll(async () => void Object.assign(agt, await createAgt(options)));
  afterAll(() => agt.close());
  return agt;
}

/** The CLI in a pty of 80x24, until the test ends. */
export function open(agt, args, options) {
  const view = agt.tty(args, { cols: 80, rows: 24, ...options });
  onTestFinished(() => void view.kill());
  return view;
}

let serial = 0;

/** Bare `agt`, with the model set to give these replies. */
export async function fresh(agt, replies, { flags = [], until = 'What should the agent do?', ...options } = {}) {
  agt.model.script = steps(...replies);
  agt.model.requests.length = 0;
  const name = `talk${++serial}`;
  const view = open(agt, ['-n', name, ...flags], options);
  await view.until(until);
  return Object.assign(view, { name });
}

/** A conversation whose transcript ends in `entryAt(1)` to `entryAt(count)`, written straight to the database. */
export async function withTranscript(count, entryAt) {
  const agt = await useAgt();
  const { id } = await agt.perform(['start']);
  await agt.ok(['daemon', 'stop']);
  const store = openStore(agt.paths.database);
  store.transaction(() => {
    let { head } = store.conversations.get(id);
    for (let at = 1; at <= count; at++) head = store.entries.insert(id, head, entryAt(at)).id;
    store.conversations.update(id, { head });
  });
  store.close();
  return { agt, id };
}

/** Answers with a letter. The view takes none that is begun within half a second of a change of request. */
export async function answer(view, letter) {
  await sleep(700);
  view.type(`${letter}\r`);
}

export const gone = (view, text) => view.until((screen) => !screen.includes(text));

/** Where `text` first shows, and its first cell. */
export function find(view, text) {
  const rows = view.screen().split('\n');
  const y = rows.findIndex((row) => row.includes(text));
  const { active } = view.terminal.buffer;
  const line = active.getLine(active.baseY + y);
  let x = 0;
  while (!line.translateToString(false, x).startsWith(text)) x++;
  return { x, y, cell: line.getCell(x) };
}

export const colours = { red: 1, green: 2, magenta: 5 };

/** How often the process has been woken. */
export const wakeUps = (pid) =>
  Number(/^voluntary_ctxt_switches:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
