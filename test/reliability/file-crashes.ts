// Kills the daemon in the middle of whatever changes files, and then holds diff and undo to what is really on the disk.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { expect } from 'vitest';
import { watchUntilEnded } from '../../cli/client/watch.ts';
import { withAgent } from '../agents/support.ts';
import { bash, call, steps } from '../support/model.ts';
import { isAlive, kill } from '../support/process.ts';
import { COMMIT, filesOf, GIT_ENV } from '../workspaces/support.ts';
import { seededRandom } from './crashes.ts';

const HOOKS = {
  hooks: { PostToolUse: [{ matcher: 'Write', hooks: [{ type: 'command', command: 'date +%N >hooked; sleep .03' }] }] },
};
/** What it writes is nobody's work. */
const CHECK = 'date +%N >litter; sleep .05';
const commandsOf = (round) => [
  `for f in d/*; do echo ${round} >$f; done`,
  `rm -rf old*; mkdir old${round}; md5sum <<<${round} >old${round}/x; chmod +x d/1`,
];

const differing = (one, other) =>
  Object.keys({ ...one, ...other })
    .filter((name) => one[name] !== other[name])
    .sort();

/** Returns how many kills came before the end of each kind of work. Any harm fails an assertion. */
export async function crashAmongFiles({ kills, seed }) {
  const agt = await withAgent({
    keepRequests: false,
    env: GIT_ENV,
    files: { '../agt/hooks.json': JSON.stringify(HOOKS) },
  });
  agt.sh(`mkdir d; for f in {1..30}; do echo >d/$f; done; ${COMMIT}`);
  const [random, caller, landed, durations] = [seededRandom(seed), agt.caller(), {}, {}];
  let daemon = await agt.connect();
  const ask = (method, conversation, more) => daemon.call(method, { conversation, ...more });
  const files = () => {
    const { litter, ...rest } = filesOf(agt.project);
    return rest;
  };

  /** The first time, it only learns how long the work takes. */
  async function killDuring(kind, work) {
    const { pid, pty_host_pid } = await daemon.call('daemon.status', {});
    const began = performance.now();
    const working = work().then(() => true);
    if (await Promise.race([working, ...(durations[kind] ? [sleep(random() * durations[kind])] : [])])) {
      durations[kind] = Math.max(performance.now() - began, 0.8 * (durations[kind] ?? 0));
      return;
    }
    working.catch(() => {});
    const pids = random() < 0.25 && pty_host_pid ? [pid, pty_host_pid] : [pid];
    for (const each of pids) kill(each);
    await expect.poll(() => pids.some(isAlive)).toBe(false);
    landed[kind] = (landed[kind] ?? 0) + 1;
    daemon = await agt.connect();
  }

  async function untilEnded(id) {
    const watcher = await agt.connect();
    return (await watchUntilEnded(watcher, [id]).finally(() => watcher.close()))[0];
  }

  async function run(kind, name, { prompt = 'go', copy, ...options }) {
    const { id } = await daemon.call('conversation.create', {
      name,
      prompt,
      copy,
      options: { mode: 'yolo', ...options },
      caller,
    });
    await killDuring(kind, () => untilEnded(id));
    if ((await ask('conversation.get', id)).status === 'interrupted') await ask('conversation.resume', id, { caller });
    expect(await untilEnded(id)).toMatchObject({ status: 'done' });
    return id;
  }

  /** It has happened whole or not at all, and happens when it is asked for again. */
  async function revise(kind, work, from, to) {
    await killDuring(kind, work);
    if (isDeepStrictEqual(files(), from)) await work();
    expect(files(), kind).toEqual(to);
  }

  async function changedBy(id) {
    const { files: changed } = await ask('workspace.diff', id);
    return changed
      .filter(({ path, uncertain }) => !(path === 'litter' && uncertain))
      .map(({ path }) => path)
      .sort();
  }

  for (let round = 0; Object.values(landed).reduce((sum, each) => sum + each, 0) < kills; round++) {
    const commands = commandsOf(round);
    const work = steps(
      bash(commands[0]),
      call('write_file', { path: 'written', content: `${round}` }),
      bash(commands[1]),
    );
    agt.model.script = (request) => (request.tools.length > 0 ? work(request) : sleep(20, 'A summary.'));
    agt.write({ mine: `${round}` });
    const before = files();

    const isOutside = round % 3 === 2;
    const id = isOutside
      ? await run("an outside agent's turn", `c${round}`, {
          model: 'agent/claude',
          prompt: `do run ${commands[0]} | ask sleep .1`,
        })
      : await run('a run, with its checkpoints, hook and check', `c${round}`, { until: CHECK });
    const after = files();
    expect(await changedBy(id)).toEqual(differing(before, after));
    if (!isOutside) await killDuring('a compaction', () => ask('conversation.compact', id, { caller }));
    if (!isDeepStrictEqual(before, after)) {
      const [kind, more] = round % 2 ? ['undo', {}] : ['rewind', { caller }];
      const method = kind === 'undo' ? 'workspace.undo' : 'conversation.rewind';
      await revise(kind, () => ask(method, id, { force: true, ...more }), after, before);
      const hasMessage = (await ask('conversation.get', id)).head > 0;
      expect(hasMessage, 'the transcript goes with the files').toBe(kind === 'undo');
      await revise('redo', () => ask('workspace.redo', id), before, after);
    }

    agt.model.script = steps(...commandsOf(`r${round}`).map((each) => bash(each)));
    const rival = await run('a run in a copy', `r${round}`, { copy: true });
    const won = filesOf((await ask('conversation.get', rival)).workspace);
    delete won.litter;
    const home = files();
    await killDuring('a check', () => ask('workspace.compare', rival, { check: `rm -r d; ${CHECK}`, caller }));
    expect(await changedBy(rival)).toEqual(differing(home, won));
    if (!isDeepStrictEqual(home, won)) await revise('pick', () => ask('workspace.pick', rival, { caller }), home, won);
    await daemon.call('conversation.remove', { conversations: [id, rival], force: true });
  }
  return landed;
}
