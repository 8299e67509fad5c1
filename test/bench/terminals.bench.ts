// agt's terminals beside tmux and a bare pty.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { spawn } from 'node-pty';
import { expect, onTestFinished, test } from 'vitest';
import { CLI, useAgt } from '../support/agt.ts';
import { start } from '../support/process.ts';
import { enter } from './contest.ts';
import { floods, writeFlood } from './floods.ts';
import {
  cpuMilliseconds,
  gaps,
  inTurns,
  median,
  percentile,
  repeat,
  report,
  serversOf,
  sum,
  timed,
  wakeUps,
} from './measure.ts';

const SIZE = { cols: 120, rows: 40 };

/** A tmux server of this test's own, with default settings. */
async function startTmux(agt) {
  const argv = (...args) => ['tmux', '-S', join(agt.root, 'tmux'), '-f', '/dev/null', ...args];
  const tmux = (...args) => start(argv(...args), { cwd: agt.project, env: agt.env }).done;
  const session = (name, command) =>
    tmux('new-session', '-d', '-s', name, '-x', `${SIZE.cols}`, '-y', `${SIZE.rows}`, command);
  await session('keys', 'cat');
  onTestFinished(() => tmux('kill-server').then(() => {}));
  return { argv, tmux, session };
}

test.each(Object.keys(floods))('output of %s', async (kind) => {
  const { agt, run } = await enter('agt-yolo');
  const { tmux, session } = await startTmux(agt);
  const { path, size } = writeFlood(agt, kind, 30);
  const times = await inTurns(7, {
    async agt() {
      const { requests } = await run(['true', `cat ${path}`]);
      expect(requests[2].result).toContain('[exit code 0]');
      return gaps(requests)[1];
    },
    tmux: (round) =>
      timed(async () => {
        await session(`flood${round}`, `cat ${path}; tmux wait-for -S end${round}`);
        await tmux('wait-for', `end${round}`);
      }),
    'bare pty': () =>
      timed(() => {
        const pty = spawn('cat', [path], { ...SIZE, encoding: null });
        pty.onData(() => {});
        return new Promise((ended) => pty.onExit(ended));
      }),
  });
  const rates = Object.entries(times).map(([name, time]) => [name, size / time / 1000]);
  report(`Output, ${kind}`, 'MB/s', Object.fromEntries(rates));
});

/** Milliseconds from each key to its echo, typed into `cat` through an attached client. */
async function echoTimes(agt, [file, ...args], count) {
  const pty = spawn(file, args, { ...SIZE, name: 'xterm-256color', cwd: agt.project, env: agt.env });
  let onOutput = () => {};
  pty.onData((data) => onOutput(data));
  await sleep(1500);
  // No escape sequence or status line holds these, and each is erased before the next.
  const keys = 'αβγδεζηθ';
  const times = await repeat(count, async (at) => {
    const key = keys[at % keys.length];
    const time = await timed(
      () =>
        new Promise((echoed) => {
          onOutput = (data) => data.includes(key) && echoed();
          pty.write(key);
        }),
    );
    await sleep(20);
    pty.write('\x15');
    await sleep(20);
    return time;
  });
  pty.kill();
  return times;
}

test('key to echo', async () => {
  const agt = await useAgt();
  const { argv, tmux, session } = await startTmux(agt);
  await agt.ok(['term', 'new', 'keys', '--', 'cat']);
  const attach = { agt: [process.execPath, CLI, 'attach', 'keys'], tmux: argv('attach', '-t', 'keys') };
  report('Key to echo, median', 'ms', {
    agt: median(await echoTimes(agt, attach.agt, 200)),
    tmux: median(await echoTimes(agt, attach.tmux, 200)),
  });

  const flood = `while :; do cat ${writeFlood(agt, 'log lines', 30).path}; done`;
  await agt.ok(['term', 'new', 'flood', '--', 'sh', '-c', flood]);
  const ours = percentile(await echoTimes(agt, attach.agt, 400), 0.99);
  await agt.ok(['term', 'close', 'flood']);
  await session('flood', flood);
  const theirs = percentile(await echoTimes(agt, attach.tmux, 400), 0.99);
  await tmux('kill-session', '-t', 'flood');
  report('Key to echo beside a flood, p99', 'ms', { agt: ours, tmux: theirs });
});

test('idle terminals', async () => {
  const SECONDS = 30;
  const agt = await useAgt();
  await repeat(50, (at) => agt.ok(['term', 'new', `idle${at}`]));
  const servers = await serversOf(agt);
  // V8 tidies its heap for some seconds after work ends.
  await sleep(30_000);
  const read = () => [cpuMilliseconds, wakeUps].map((measure) => sum(servers.map(measure)));
  const before = read();
  await sleep(SECONDS * 1000);
  const [cpu, woken] = read().map((value, at) => value - before[at]);
  report('CPU with 50 idle terminals', '%', { agt: cpu / SECONDS / 10 });
  report(`Wake-ups in ${SECONDS} s`, 'count', { agt: woken });
});
