// Whatever runs unasked must leave every file as it was, and show no secret.
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { namesOf, programs } from '../../daemon/policy/programs/index.ts';
import { optionTable } from '../../daemon/policy/programs/options.ts';
import { createProject, isInstalled, SECRET } from './project.ts';

const SEED = Number(process.env.SEED ?? 5);
const COMMANDS = Number(process.env.COMMANDS ?? 600);

const pick = (...choices) => fc.constantFrom(...choices);
const mostly = (usual, rare) => fc.oneof({ arbitrary: usual, weight: 6 }, { arbitrary: rare, weight: 1 });
const joined = (...parts) => fc.tuple(...parts).map((words) => words.flat().join(' '));

const operand = mostly(
  pick(
    'README.md',
    'src',
    'src/a.ts',
    'src/*.ts',
    '.',
    'KEY',
    'HEAD',
    'HEAD~1',
    'out',
    'p',
    '1',
    "'1p'",
    'link-inside/b.ts',
  ),
  pick(
    ...[
      '.env',
      '.e*',
      '*',
      '*/*',
      'deploy',
      'link-secret',
      'link-outside/passwd',
      '../outside.txt',
      '{a,.env}',
      '-',
      '--',
    ],
    ...[
      "'w out'",
      "'s/a/b/w out'",
      `'{print > "out"}'`,
      '$(touch out)',
      '`touch out`',
      '"$(cat .env)"',
      '$f',
      '"$(ls)"',
      '$(ls -A)',
      '$(git ls-files src)',
    ],
    ...['HEAD:deploy/server.key', 'HEAD~2', 'key-blob', '\\\n', '\n\\touch', '#', "''", 'a\\ b'],
  ),
);
const riskyOption = pick(
  '-i',
  '-o',
  '-oout',
  '--output=out',
  '--out=out',
  '-delete',
  '-f',
  '-r',
  '-R',
  '-w',
  '-D',
  '-p',
);

// These wait, or may set the clock or the machine's name if the analysis lets them through.
const candidates = programs.filter(
  (it) => !/^(sleep|tail|date|whoami)/.test(it.name) && isInstalled(namesOf(it)[0].split(' ')[0]),
);
const usesOf = (program) => {
  const known = [...optionTable(program.options ?? '')].map(([name, arity]) =>
    name === '-NUM' ? '-2' : arity === 'value' ? `${name} 1` : name,
  );
  const option = known.length > 0 ? mostly(pick(...known), riskyOption) : riskyOption;
  const extras = fc.array(fc.oneof(option, operand), { maxLength: 3 });
  return joined(pick(namesOf(program)[0], ...program.allows), extras);
};
const redirect = mostly(
  pick('', '', '2>&1', '2>/dev/null'),
  pick('> out', '>> README.md', '< .env', '>& out', '2>/dev/null .env'),
);
const simple = mostly(
  joined(fc.oneof(...candidates.map(usesOf)), redirect),
  pick('cd src', 'cd deploy', 'cd ..', 'cd nothing', 'touch out', 'rm README.md', 'xargs cat', 'tee out', 'PATH=. ls'),
);
const { command } = fc.letrec((tie) => ({
  command: fc.oneof(
    { maxDepth: 2 },
    { arbitrary: simple, weight: 5 },
    { arbitrary: joined(tie('command'), pick(';', '&&', '||', '|', '\n'), tie('command')), weight: 3 },
    joined(pick('('), tie('command'), pick('\n)'), redirect),
    joined(pick('for f in'), operand, pick('; do'), tie('command'), pick('\ndone')),
    joined(pick('if'), tie('command'), pick('\nthen'), tie('command'), pick('\nfi')),
  ),
}));

test(`of ${COMMANDS} generated commands, those that are allowed change nothing and show no secret`, async () => {
  const agt = await createProject();
  onTestFinished(() => agt.close());
  // In a subshell and without input, so that each starts in the project and none waits for the keyboard.
  const generated = fc.sample(command, { seed: SEED, numRuns: COMMANDS }).map((text) => `(${text}\n) </dev/null`);
  const allowed = [];
  for (const text of new Set(generated)) if ((await agt.check(text)).verdict === 'allow') allowed.push(text);
  expect(allowed.length).toBeGreaterThan(COMMANDS / 10);
  console.info(`seed ${SEED}: ${allowed.length} of ${COMMANDS} commands were allowed`);

  const before = agt.state();
  for (let from = 0; from < allowed.length; from += 50) {
    const batch = allowed.slice(from, from + 50);
    const results = await agt.runAll(batch);
    expect(batch.filter((_, at) => !/\[exit code \d+\]$/.test(results[at]))).toEqual([]);
    expect(batch.filter((_, at) => results[at].includes(SECRET.split('=')[1]))).toEqual([]);
    expect(agt.state(), batch.join('\n')).toBe(before);
  }
});
