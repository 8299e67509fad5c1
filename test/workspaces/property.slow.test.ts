// Random edits by an agent, a rival and a person, whose outcome is worked out from what is on disk. Then random histories
// with git's verbs, ignored files, checks and containers, whose outcome real git judges.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addEngine, boxTable, hasEngine } from '../machines/support.ts';
import { filesOf, freshAgt, shareAgt } from './support.ts';
import { GIT_VERBS, isBy, missing, Team } from './team.ts';

const SEED = Number(process.env.AGT_TEST_SEED ?? 7);
const CASES = Number(process.env.AGT_TEST_CASES ?? 25);
const project = shareAgt();

const NAMES = [
  'a',
  'b',
  'd',
  'd/a',
  'd/e/f',
  'x.log',
  'd/y.log',
  '-dash',
  'sp ace',
  'new\nline',
  '\xff\xfe',
  'q"\\*',
  ':(top)',
];
const CONTENTS = ['', 'one\n', 'two\n', 'crlf\r\n', 'no end', '\0\x01\xff', 'caf\xe9\n'];
const RULES = { '': () => false, '*.log\n': (name) => /\.log$/.test(name), 'd/\n': (name) => name.startsWith('d/') };

const escaped = (text) => [...text].map((each) => `\\x${each.charCodeAt(0).toString(16).padStart(2, '0')}`).join('');
const path = (name) => `$'./${escaped(name)}'`;
/** Clears the way for a file of this name: what is there, and any parent that is not a directory. */
const clear = (name) => {
  const parents = name
    .split('/')
    .slice(0, -1)
    .map((_, at, parts) => parts.slice(0, at + 1).join('/'));
  return [
    ...parents.map((each) => `if [ -L ${each} -o ! -d ${each} ]; then rm -f ${each}; mkdir ${each}; fi`),
    `rm -rf ${path(name)}`,
  ].join('; ');
};
const ifFile = (name, command) => `if [ -f ${path(name)} -a ! -L ${path(name)} ]; then ${command}; fi`;

const name = fc.constantFrom(...NAMES);
const content = fc.constantFrom(...CONTENTS).map((text) => `printf '${escaped(text)}'`);
const create = fc.tuple(name, content).map(([to, print]) => `${clear(to)}; ${print} > ${path(to)}`);
const edit = fc.oneof(
  { weight: 2, arbitrary: create },
  fc.tuple(name, content).map(([to, print]) => ifFile(to, `${print} > ${path(to)}`)),
  name.map((each) => `rm -rf ${path(each)}`),
  fc
    .tuple(name, name)
    .map(([from, to]) => ifFile(from, `mv ${path(from)} moving; ${clear(to)}; mv moving ${path(to)}`)),
  fc.tuple(name, fc.constantFrom('+x', '-x')).map(([each, mode]) => ifFile(each, `chmod ${mode} ${path(each)}`)),
  fc
    .tuple(name, fc.constantFrom('nowhere', '/no/such/file'))
    .map(([each, to]) => `${clear(each)}; ln -s ${to} ${path(each)}`),
  fc.constantFrom(...Object.keys(RULES)).map((rules) => `printf '${escaped(rules)}' > .gitignore`),
);
const script = (each, minLength, maxLength) =>
  fc.array(each, { minLength, maxLength, size: 'max' }).map((all) => [':', ...all].join('; '));
const beginning = fc.tuple(script(create, 4, 9), script(edit, 0, 3)).map((parts) => parts.join('; '));

const ignoredIn = (files) => RULES[files['.gitignore'] ?? ''];
const CONFLICT = Symbol('conflict');

/** The files that the change from `before` to `after` is known to have touched. An ignored file is nobody's work. */
function touched(before, after, skipped) {
  const isHeld = (name) => (name in before ? !ignoredIn(before)(name) : !ignoredIn(after)(name));
  const changed = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name] && isHeld(name));
  // What was skipped must be named, and may be only a file that appeared: it could have come from anywhere.
  return changed.filter((name) => name in before || !skipped.includes(Buffer.from(name, 'latin1').toString()));
}

function mergeOne(current, from, to) {
  if (current === from || current === to) return to;
  const sides = [current, from, to];
  if (sides.some((side) => side === undefined || side.startsWith('->'))) return CONFLICT;
  const settle = ([ours, base, theirs]) =>
    ours === base || ours === theirs ? theirs : theirs === base ? ours : CONFLICT;
  const text = settle(sides.map((side) => side.replace(/^x:/, '')));
  return text === CONFLICT ? text : settle(sides.map((side) => (side.startsWith('x:') ? 'x:' : ''))) + text;
}

function merged(current, from, to, names) {
  const entries = Object.entries({
    ...current,
    ...Object.fromEntries(names.map((name) => [name, mergeOne(current[name], from[name], to[name])])),
  });
  return Object.fromEntries(entries.filter(([, version]) => version !== undefined));
}

/** Drives the daemon over its socket, which is several times faster than starting the CLI for each step. */
async function driverOf(p) {
  const daemon = await p.agt.connect();
  const caller = { ...p.agt.caller(), cwd: p.path };
  const finish = async ({ id }) => {
    const ended = new Promise((resolve) =>
      daemon.on('conversation.changed', ({ info }) => info.id === id && info.status !== 'running' && resolve(info)),
    );
    await daemon.call('conversation.watch', { conversation: id });
    const info = await ended;
    await daemon.call('conversation.unwatch', { conversation: id });
    expect(info.status).toBe('done');
    return info;
  };
  return {
    run: async (commands) => finish(await daemon.call('conversation.create', { prompt: `do ${commands}`, caller })),
    fork: async (conversation) =>
      finish((await daemon.call('conversation.fork', { conversation, models: ['test/b'], caller })).forks[0]),
    attempt: (method, conversation) =>
      daemon.call(`workspace.${method}`, { conversation }).catch((error) => ({ refusal: error.message })),
    close: async (...conversations) =>
      daemon.call('conversation.remove', { conversations, force: true }).finally(() => daemon.close()),
  };
}

/** A refusal needs a cause: an edit of the person's, or an ignored file in the way. */
function expectRefusal(refusal, p, before, trees, personEdited) {
  expect(refusal).toMatch(/conflict in|Nothing to undo/);
  expect(p.files()).toEqual(before);
  const hasIgnored = trees.some((files) => Object.keys(files).some(ignoredIn(files)));
  expect(personEdited || hasIgnored || refusal.includes('Nothing to undo')).toBe(true);
}

const options = { seed: SEED, numRuns: CASES, endOnFailure: true };
const PATIENCE_MS = CASES * 10_000;

test('undo gives exactly the expected tree or changes nothing, and redo brings it back', {
  timeout: PATIENCE_MS,
}, async () => {
  let undone = 0;
  const property = fc.asyncProperty(beginning, script(edit, 1, 6), script(edit, 0, 3), async (setup, agent, person) => {
    const p = project(setup);
    const driver = await driverOf(p);
    const original = p.files();
    const { id } = await driver.run(agent);
    const worked = p.files();
    p.sh(person);
    const current = p.files();

    const { refusal, skipped } = await driver.attempt('undo', id);
    if (refusal) expectRefusal(refusal, p, current, [original, worked], person !== ':');
    else {
      undone++;
      const names = touched(original, worked, skipped);
      const files = p.files();
      // An ignored file that the run changed may be restored too, unless the person has changed it since.
      const isRestored = (name) => current[name] === worked[name] && files[name] === original[name];
      const restored = Object.keys({ ...original, ...worked }).filter(isRestored);
      const expected = merged(current, worked, original, [...names, ...restored]);
      expect(p.files()).toEqual(expected);
      const again = await driver.attempt('redo', id);
      if (again.refusal) expectRefusal(again.refusal, p, expected, [original, worked], person !== ':');
      else if (person === ':') expect(p.files()).toEqual(worked);
    }
    await driver.close(id);
  });
  await fc.assert(property, options);
  expect(undone).toBeGreaterThan(CASES / 2);
});

test('pick gives exactly the expected tree or changes nothing, and undo brings it back', {
  timeout: PATIENCE_MS,
}, async () => {
  let picked = 0;
  const property = fc.asyncProperty(
    beginning,
    script(edit, 1, 5),
    script(edit, 0, 4),
    script(edit, 0, 2),
    async (setup, agent, rival, person) => {
      const p = project(setup);
      const driver = await driverOf(p);
      const original = p.files();
      const { id } = await driver.run(`a> ${rival}\nb> cp -a . ${p.path}.start; ${agent}`);
      const rivalled = p.files();
      const fork = await driver.fork(id);
      const [start, won] = [filesOf(`${p.path}.start`), filesOf(fork.workspace)];
      for (const name of Object.keys(original).filter((each) => !ignoredIn(original)(each)))
        expect(start[name]).toBe(original[name]);
      expect(p.files()).toEqual(rivalled);
      p.sh(person);
      const current = p.files();

      const { refusal, skipped } = await driver.attempt('pick', fork.id);
      if (refusal) expectRefusal(refusal, p, current, [original, rivalled, won], person !== ':');
      else {
        picked++;
        const withoutRival = merged(current, rivalled, original, touched(original, rivalled, skipped));
        expect(p.files()).toEqual(merged(withoutRival, start, won, touched(start, won, skipped)));
        expect((await driver.attempt('undo', fork.id)).refusal).toBeUndefined();
        expect(p.files()).toEqual(current);
      }
      await driver.close(id, fork.id);
    },
  );
  await fc.assert(property, options);
  expect(picked).toBeGreaterThan(CASES / 2);
});

const action = fc.record({
  verb: fc.oneof(fc.constantFrom('edit', 'edit', 'create', 'ignored'), fc.constantFrom(...Object.keys(GIT_VERBS))),
  where: fc.nat(5),
});
const actions = (minLength, maxLength) => fc.array(action, { minLength, maxLength, size: 'max' });
const round = fc.record({
  colleague: fc.constantFrom(undefined, 'edit', 'create'),
  agent: actions(2, 6),
  person: actions(0, 3),
  commands: fc.array(fc.constantFrom('undo', 'redo', 'rewind', 'pick', 'branch', 'branch', 'check'), {
    minLength: 1,
    maxLength: 2,
  }),
});
const history = fc.tuple(actions(0, 4), fc.array(round, { minLength: 1, maxLength: 3, size: 'max' }));

/** Each gives agt's arguments, and a function that judges its success. `copy` is undefined in the person's directory. */
const COMMANDS = {
  undo: ({ id }) => [['undo', id]],
  redo: ({ id }) => [['redo', id]],
  rewind: ({ id }) => [['rewind', id]],
  rm: ({ id }) => [['rm', id]],
  'rm --force': ({ id }) => [['rm', id, '--force']],

  pick(team, copy) {
    const before = team.tokensAt();
    const work = copy ? [...team.tokensAt(copy)].filter(isBy('agent')) : [];
    const judge = () => {
      const after = team.tokensAt();
      expect(missing(missing(work, team.ignored), after), 'work that the pick did not bring').toEqual([]);
      expect(missing(after, before).filter(isBy('colleague')), 'commits that it took for work').toEqual([]);
    };
    return [['pick', team.id], judge];
  },

  branch(team, copy) {
    const name = `picked${team.home.sh('git branch | wc -l')}`;
    const place = copy ?? team.home;
    const persons = [...(copy ? team.uncommittedAtStart : team.uncommitted())].filter((token) => !isBy('agent')(token));
    // In the person's directory, an undo of what was committed is an uncommitted change of theirs.
    // What the agent committed of theirs there stays on the branch only if it lies under somebody else's commit.
    const atHome = copy ? [] : [...missing(team.committed(), team.tokensAt()), ...team.swept()];
    const unclear = new Set([...team.stashed, ...atHome]);
    const expected = team.placesIn(place, team.treeOfCommit(place), new Set([...persons, ...unclear]));
    const others = place.sh('git log --format=%H --grep=^theirs HEAD').match(/\w+/g) ?? [];
    const judge = () => {
      // A winner's branch is made from its copy, and not from where it works now.
      if (!copy && team.copyPath) return;
      expect(team.placesIn(team.home, name, unclear), 'the branch').toEqual(expected);
      for (const commit of others) team.home.sh(`git merge-base --is-ancestor ${commit} ${name}`);
    };
    return [['pick', team.id, '--branch', name], judge];
  },

  check(team, copy) {
    const writes = ['edit', 'create'].map((verb) => team.commandFor('check', { verb, where: 0 })).join('; ');
    const before = copy?.files();
    const judge = async ({ stdout }) => {
      expect(JSON.parse(stdout).at(-1).check).toBe(3);
      if (!copy) return;
      expect(copy.files()).toEqual(before);
      expect((await team.reachable()).recalled).toEqual(expect.arrayContaining(writes.match(/<check-\d+>/g)));
    };
    return [['compare', team.id, '--json', '--check', `${writes}; exit 3`], judge];
  },
};

/** Runs one command, and holds it to what is true of all. Returns whether it succeeded. */
async function attempt(team, command) {
  const { home, copyPath } = team;
  const [args, judge] = COMMANDS[command](team, await team.copy());
  const { atHome, inCopy, recalled } = await team.reachable(copyPath);
  const written = [...atHome, ...recalled, ...missing(inCopy.filter(isBy('agent')), team.disposable)];
  // A redo or a pick repeats the agent's `git clean`, and so may remove what the person never committed.
  const isRepeat = command === 'redo' || command === 'pick';
  const uncommitted = new Set(isRepeat && team.hasCleaned ? [] : missing(team.uncommitted(), team.stashed));
  const ofOthers = [...team.tokensAt()].filter((token) => isBy('person')(token) || isBy('colleague')(token));
  const committed = team.committed();
  const files = home.files();

  const result = await home.run(...args);
  const told = `agt ${args.join(' ')}: ${result.stdout}${result.stderr}`;
  expect(missing(written, (await team.reachable(copyPath)).all), `beyond recall after ${told}`).toEqual([]);
  const staying = ofOthers.filter((token) => committed.has(token) || uncommitted.has(token));
  expect(missing(staying, team.tokensAt()), `others' work reversed by ${told}`).toEqual([]);
  expect(
    missing(
      ofOthers.filter((token) => committed.has(token)),
      team.committed(),
    ),
    told,
  ).toEqual([]);
  if (result.code === 0) await judge?.(result);
  else {
    expect(result.stderr, told).toMatch(/Nothing (to|was changed)|changed no file|never picked|no forks|no message/);
    expect(result.stderr).not.toMatch(/git failed|git cannot/);
    expect(home.files(), told).toEqual(files);
  }
  return result.code === 0;
}

test.for([
  ['your directory', [], Math.ceil(CASES / 2)],
  ['a copy', ['--copy'], Math.ceil(CASES / 2)],
  ['a container', ['--on', 'box'], Math.ceil(CASES / 5)],
])(
  'in %s, whatever git is used for, no work is lost and no commit is reversed',
  { timeout: 4 * PATIENCE_MS },
  async ([, flags, numRuns], { skip }) => {
    skip(flags.includes('box') && !hasEngine, 'there is no container engine');
    const agt = addEngine(await freshAgt({ config: `mode = "yolo"\n${boxTable()}` }));
    agt.sh(`mkdir -p ~/.config/git; echo '*.mine' > ~/.config/git/ignore`);
    const outcomes = [];
    const property = fc.asyncProperty(history, async ([beginning, rounds]) => {
      const team = new Team(agt);
      team.personActs(beginning);
      for (const { colleague, agent, person, commands } of rounds) {
        if (colleague) team.colleagueCommits(colleague);
        await team.agentActs(agent, flags);
        team.copyPath ??= (await team.copy())?.path;
        team.personActs(person);
        for (const command of commands) outcomes.push(await attempt(team, command));
      }
      if (!(await attempt(team, 'rm'))) expect(await attempt(team, 'rm --force')).toBe(true);
    });
    await fc.assert(property, { ...options, numRuns });
    expect(outcomes.filter(Boolean).length).toBeGreaterThan(outcomes.length / 3);
  },
);
