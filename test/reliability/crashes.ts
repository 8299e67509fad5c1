// Kills the daemon or the pty host at seeded random moments, in runs whose every command leaves a numbered mark.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import Database from 'better-sqlite3';
import { expect } from 'vitest';
import { bash, call } from '../support/model.ts';
import { isAlive, kill } from '../support/process.ts';

const NAMES = ['left', 'middle', 'right'];
/** A kill comes up to this many entries after a resume, so it can land in a recovery or several steps later. */
const MAX_ENTRIES = 40;
/** And up to about a step after that entry, so it can land in any phase of one. */
const MAX_DELAY_MS = 8;

/** Mulberry32: numbers in [0, 1) that depend on the seed alone. */
export function seededRandom(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export async function crashRepeatedly(agt, { kills, seed }) {
  const random = seededRandom(seed);
  const tally = {
    kills: { daemon: 0, host: 0, both: 0 },
    commands: 0,
    acknowledged: 0,
    lost: 0,
    repeated: 0,
    falseResults: 0,
    rejected: 0,
    integrity: '',
  };
  let serial = 0;
  let finishing = false;
  agt.model.script = () => {
    if (finishing) return 'done';
    const mark = ++serial;
    const command = bash(`echo ${mark} >> marks; ${mark % 3 ? '' : 'sleep 0.03; '}echo ran ${mark}`);
    const others = mark % 5 ? [] : call('write_file', { path: `file-${mark % 20}`, content: `${mark}` }).calls;
    return { calls: [...command.calls, ...others] };
  };

  const caller = agt.caller();
  const acknowledged = { entries: new Map(), messages: [] };
  const cursors = new Map();
  let ids = [];
  /** Connects, notes every entry that is announced, and gets each run going. */
  async function carryOn() {
    const daemon = await agt.connect();
    daemon.on('entry', ({ conversation, entry }) => {
      acknowledged.entries.set(entry.id, entry);
      cursors.set(conversation, entry.id);
    });
    const create = async (name) =>
      (await daemon.call('conversation.create', { name, prompt: 'go', options: { mode: 'yolo' }, caller })).id;
    if (ids.length === 0) ids = await Promise.all(NAMES.map(create));
    for (const conversation of ids) {
      await daemon.call('conversation.watch', { conversation, after: cursors.get(conversation) ?? 0 });
    }
    // Until the daemon has noticed that its host is dead, the runs count as live and resuming them does nothing.
    const resumed = async () => {
      const { pty_host_pid } = await daemon.call('daemon.status', {});
      const infos = await Promise.all(
        ids.map((conversation) => daemon.call('conversation.resume', { conversation, caller })),
      );
      return isAlive(pty_host_pid) && infos.every(({ status }) => status === 'running');
    };
    await expect.poll(resumed).toBe(true);
    return daemon;
  }

  for (let round = 0; round < kills; round++) {
    const daemon = await carryOn();
    const { pid, pty_host_pid } = await daemon.call('daemon.status', {});
    const text = `message ${round}`;
    const sending = daemon.call('conversation.send', { conversation: ids[round % ids.length], text, caller });
    sending.then(
      () => acknowledged.messages.push(text),
      () => {},
    );

    let entriesLeft = Math.floor(random() ** 2 * MAX_ENTRIES);
    if (entriesLeft > 0) await new Promise((reached) => daemon.on('entry', () => --entriesLeft === 0 && reached()));
    await sleep(random() * MAX_DELAY_MS);
    const victim = ['daemon', 'daemon', 'host', 'both'][Math.floor(random() * 4)];
    const pids = { daemon: [pid], host: [pty_host_pid], both: [pid, pty_host_pid] }[victim];
    for (const each of pids) kill(each);
    await expect.poll(() => pids.some(isAlive)).toBe(false);
    tally.kills[victim]++;
    daemon.close();
  }

  await carryOn();
  // On a slow machine, every kill may have come before a shell was ready.
  await expect.poll(() => existsSync(join(agt.project, 'marks'))).toBe(true);
  finishing = true;
  await agt.ok(['wait', ...ids]);
  const entries = (await Promise.all(ids.map((id) => agt.log(id)))).flat();
  await agt.ok(['daemon', 'stop', '--all']);

  const stored = new Map(entries.map((entry) => [entry.id, entry]));
  const texts = new Set(entries.map(({ text }) => text));
  tally.acknowledged = acknowledged.entries.size + acknowledged.messages.length;
  tally.lost += [...acknowledged.entries].filter(([id, entry]) => !isDeepStrictEqual(stored.get(id), entry)).length;
  tally.lost += acknowledged.messages.filter((text) => !texts.has(text)).length;
  const marks = agt.read('marks').trim().split('\n');
  const marked = new Set(marks);
  tally.commands = marked.size;
  tally.repeated = marks.length - marked.size;
  const commands = new Map(
    entries.filter(({ type }) => type === 'tool_call').map(({ id, text }) => [id, /^echo (\d+)/.exec(text)?.[1]]),
  );
  tally.falseResults = entries.filter(({ type, call, text }) => {
    const mark = commands.get(call);
    return (
      type === 'tool_result' && text.endsWith('[exit code 0]') && !(marked.has(mark) && text.includes(`ran ${mark}\n`))
    );
  }).length;
  tally.rejected = agt.model.rejected.length;
  const database = new Database(agt.paths.database);
  tally.integrity = database.pragma('integrity_check', { simple: true });
  database.close();
  return tally;
}

export const unharmed = { lost: 0, repeated: 0, falseResults: 0, rejected: 0, integrity: 'ok' };
