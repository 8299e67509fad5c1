// Random moves by everyone in a crowd. After each undo, rewind, pick and redo, the tree is held to the ledger.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Crowd } from './crowd.ts';
import { setUpAgt } from './support.ts';

const SEED = Number(process.env.AGT_TEST_SEED ?? 14);
const CASES = Number(process.env.AGT_TEST_CASES ?? 12);

const WEIGHTS = { advance: 22, person: 6, overwrite: 1, job: 2, flood: 1, restart: 1, kill: 1, reboot: 1 };
const REVISIONS = { undo: 3, rewind: 2, pick: 1 };
const move = fc.record({
  kind: fc.oneof(
    ...Object.entries({ ...WEIGHTS, ...REVISIONS }).map(([kind, weight]) => ({ weight, arbitrary: fc.constant(kind) })),
  ),
  who: fc.nat(1),
  where: fc.nat(20),
  finish: fc.constantFrom(false, false, false, true),
  leaveJob: fc.constantFrom(false, false, false, true),
  reverse: fc.boolean(),
});

const standingIn = (crowd, run, tree) =>
  crowd.writes.filter((write) => write.run === run && !write.isPassed && tree[write.place] !== undefined);
const isSure = ({ call, writer }) => !call.isDisturbed && !(call.spansRestart && writer === 'person');
const isOverwritten = (tree) => (write) => tree[write.place] !== write.token;

/** Runs a command that changes files. Gives what it printed, or undefined if it refused and changed nothing. */
async function attempt(crowd, args, refusal) {
  // A call that is under way cannot tell agt's writes from its own.
  for (const { call } of crowd.callers) call.isDisturbed = true;
  const before = crowd.tree();
  const { code, stdout, stderr } = await crowd.p.run(...args, '--json');
  if (code === 0) return JSON.parse(stdout);
  expect([code, stderr]).toEqual([1, expect.stringMatching(refusal)]);
  expect(crowd.tree()).toEqual(before);
}

/** The run's writes are gone, and nothing else is. One may stay only for a cause, and then its file is named. */
async function expectTakenBack(crowd, run, before, { skipped, recall }, added = {}) {
  const after = crowd.tree();
  const own = standingIn(crowd, run, before);
  const blocked = own.filter(isOverwritten(before)).map(({ file }) => file);
  const left = own.filter(({ place }) => place in after);
  for (const write of left) {
    expect(!isSure(write) || blocked.includes(write.file), `${write.token} was left`).toBe(true);
    expect(skipped).toContain(write.file);
  }
  const gone = own.filter((write) => !left.includes(write) && !isOverwritten(before)(write));
  const kept = Object.entries(before).filter(([place]) => !gone.some((write) => write.place === place));
  expect(after).toEqual({ ...Object.fromEntries(kept), ...added });
  const recalled = gone.length > 0 ? await crowd.recalled(recall) : '';
  for (const { token } of gone) expect(recalled).toContain(token);
  return gone.length;
}

/** Reverses the last revision, after another edit of the person's. */
async function expectReversal(crowd, args, before, where) {
  crowd.personWrites(where);
  const { place, token } = crowd.writes.at(-1);
  await attempt(crowd, args, /^$/);
  expect(crowd.tree()).toEqual({ ...before, [place]: token });
}

/** Gives the number of writes that it took back. */
async function revise(crowd, agent, { kind, where, reverse }) {
  await crowd.settle(agent);
  // A rewind or a pick closes the conversation's shells.
  for (const job of crowd.jobs) if (job.agent === agent && kind !== 'undo') await crowd.jobWrites(job);
  const before = crowd.tree();
  const owed = agent.runs.findLast((run) => standingIn(crowd, run, before).some(isSure));
  const hasConflict = new Set(crowd.writes.map(({ place }) => place)).size < crowd.writes.length;
  const causes = ['^$', ...(hasConflict ? ['conflict in'] : []), ...(owed ? [] : ['Nothing to undo'])];
  const refusal = new RegExp(causes.join('|'));

  if (kind === 'pick') return pick(crowd, agent, before, where, refusal);
  const outcome = await attempt(crowd, [kind, agent.id], refusal);
  if (!outcome) return 0;
  const run = agent.runs.find(({ message }) => outcome.what.includes(`"${message}"`));
  if (kind === 'rewind') expect(run).toBe(agent.runs.at(-1));
  expect(agent.runs.indexOf(run)).toBeGreaterThanOrEqual(agent.runs.indexOf(owed));
  const count = await expectTakenBack(crowd, run, before, outcome);
  if (reverse) await expectReversal(crowd, ['redo', agent.id], before, where);
  else {
    for (const write of crowd.writes) write.isPassed ||= write.run === run;
    if (kind === 'rewind') agent.runs.pop();
    agent.hasGoneBack = true;
  }
  return count;
}

/** Forks the latest run, picks the fork, and undoes the pick. */
async function pick(crowd, agent, before, where, refusal) {
  if (agent.hasGoneBack) return 0;
  const write = crowd.plan('fork', where);
  crowd.forkCommand = write.command;
  const [fork] = await crowd.p.fork(agent.id, '-m', 'test/fork');
  const outcome = await attempt(crowd, ['pick', fork], refusal);
  if (!outcome) return 0;
  const count = await expectTakenBack(crowd, agent.runs.at(-1), before, outcome, { [write.place]: write.token });
  await expectReversal(crowd, ['undo', fork], before, where);
  return count;
}

async function play(crowd, move) {
  const { kind, who, where } = move;
  const agent = crowd.agents[who];
  if (kind in REVISIONS) return agent.runs.length > 0 ? revise(crowd, agent, move) : 0;
  if (kind === 'advance') await crowd.advance(agent, move);
  else if (kind === 'person') crowd.personWrites(where);
  else if (kind === 'job') await crowd.jobWrites();
  else if (kind === 'flood') await crowd.flood(where);
  else if (kind !== 'overwrite') await crowd.interrupt(kind, () => crowd.personWrites(where));
  else if (crowd.callers.length === 0) {
    const tree = crowd.tree();
    const over = crowd.writes.findLast(({ run, place }) => run && place in tree);
    crowd.personWrites(where, over);
  }
  return 0;
}

test("no undo, rewind, pick or redo loses the person's work, and each gives exactly the expected tree or none", {
  timeout: CASES * 60_000,
}, async () => {
  let takenBack = 0;
  const property = fc.asyncProperty(fc.array(move, { minLength: 50, maxLength: 50 }), async (moves) => {
    const agt = await setUpAgt({ keepRequests: false });
    try {
      const crowd = new Crowd(agt);
      const ending = [0, 1].map((who) => ({ kind: 'undo', who }));
      for (const each of [...moves, ...ending]) takenBack += await play(crowd, each);
    } finally {
      await agt.close();
    }
  });
  await fc.assert(property, {
    seed: SEED,
    path: process.env.AGT_TEST_PATH,
    numRuns: CASES,
    endOnFailure: true,
    unbiased: true,
  });
  expect(takenBack).toBeGreaterThan(CASES * 3);
});
