// How well undo tells a person's saves from the changes of a long command that runs meanwhile.

import { existsSync, realpathSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { CHECKOUT, useAgt } from '../support/agt.ts';
import { bash } from '../support/model.ts';
import { COMMIT, GIT_ENV } from '../workspaces/support.ts';
import { median, repeat, report, sum } from './measure.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 10);
const MODULES = realpathSync(join(CHECKOUT, 'node_modules'));
const BIN = join(MODULES, '.bin');
/** Far more often than anyone saves, but not so often that the saves look like one program's. */
const SAVE_GAP_MS = { least: 600, most: 1400 };
const OWN_FILES = 60;

const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const filesOf = (count, make) => Object.fromEntries(many(count, make));

const sources = (count, size) =>
  filesOf(count, (n) => [
    `src/m${n}.ts`,
    many(
      size,
      (f) =>
        `export const f${f} = <T extends {id:number}>(all:T[]) => all.map((x)=>({...x,n:${n}})).filter((x)=>x.id>${f});\n`,
    ).join(''),
  ]);
/** Each uses a temporary file, and leaves a snapshot file. */
const tests = filesOf(16, (n) => [
  `test/t${n}.test.ts`,
  `import { writeFileSync } from 'node:fs'; import { expect, test } from 'vitest';
  test('sums', () => { let total = 0; for (let i = 0; i < 2e8; i++) total += i % 7;
    writeFileSync(process.env.HOME + '/t${n}', String(total)); expect(total).toMatchSnapshot(); });`,
]);
const TEST = `CI= ${BIN}/vitest run --update --maxWorkers=1 --no-cache`;
const LINK_VITEST = `mkdir node_modules; ln -s ${MODULES}/vitest node_modules`;

/** `extension` is that of the files that the person saves, which is always that of the sources. */
const COMMANDS = {
  'a test run': { files: tests, prepare: LINK_VITEST, command: TEST },
  tsc: {
    files: {
      ...sources(200, 30),
      'tsconfig.json':
        '{"compilerOptions":{"outDir":"lib","rootDir":"src","declaration":true,"types":[]},"include":["src"]}',
    },
    command: `${BIN}/tsc`,
  },
  'a C build': {
    extension: 'c',
    files: {
      ...filesOf(24, (n) => [
        `src/u${n}.c`,
        many(
          120,
          (f) => `int f${n}_${f}(int *a, int n) { int s = 0; while (n--) s += a[n] * ${f} % 7; return s; }\n`,
        ).join(''),
      ]),
      'src/main.c': 'int main(void) { return 0; }\n',
      Makefile: 'CFLAGS = -O2\napp: $(patsubst %.c,%.o,$(wildcard src/u*.c) src/main.c)\n\t$(CC) -o $@ $^\n',
    },
    command: 'make -s',
  },
  'npm install': {
    files: { 'package.json': '{"name":"app"}\n' },
    prepare: `for n in $(seq 12); do mkdir -p ../p$n; cp -r ${MODULES}/zod ../p$n/package
      echo "{\\"name\\":\\"p$n\\",\\"version\\":\\"1.0.0\\"}" > ../p$n/package/package.json; tar czf ../p$n.tgz -C ../p$n package; done`,
    command: 'rm -rf node_modules; npm install --offline --no-audit --no-fund ../p*.tgz',
  },
  'a formatter, then tests': {
    files: { ...sources(100, 40), ...tests },
    prepare: LINK_VITEST,
    command: `${BIN}/biome format --write src/m*.ts && ${TEST}`,
  },
  'a scaffolder': {
    command: `mkdir app && cd app && npm init -y && ${BIN}/tsc --init && ${BIN}/biome init && python3 -m venv tools && python3 -m venv docs; rm -f */.gitignore; cd ..`,
  },
};

/** Saves as editors do, in place or by renaming, and now and then a new file. Returns the names. */
async function saveUntil(isOver, project, extension) {
  const saved = [];
  const gap = () => SAVE_GAP_MS.least + Math.random() * (SAVE_GAP_MS.most - SAVE_GAP_MS.least);
  for (await sleep(Math.random() * gap()); !isOver() && saved.length < OWN_FILES; await sleep(gap())) {
    const at = saved.length;
    const name = `src/${at % 5 === 4 ? 'new' : 'own'}${at}.${extension}`;
    const written = join(project, at % 2 === 0 ? name : `${name}~`);
    writeFileSync(written, `// saved ${at}\n`);
    if (at % 2 === 1) renameSync(written, join(project, name));
    saved.push(name);
  }
  return saved;
}

async function measure({ files = {}, prepare = ':', command, extension = 'ts' }) {
  const agt = await useAgt({ env: GIT_ENV, keepRequests: false });
  agt.write({
    ...files,
    ...filesOf(OWN_FILES, (n) => [`src/own${n}.${extension}`, `// ${n}\n`]),
    '.gitignore': 'node_modules\n',
  });
  agt.sh(`${prepare}; ${COMMIT}`);
  const changed = () =>
    new Set(agt.sh('git ls-files --modified --others --exclude-standard').split('\n').filter(Boolean));
  const marker = join(agt.root, 'started');

  return repeat(ROUNDS, async () => {
    agt.sh(`git reset -q --hard; git clean -fdq; rm -f ${marker}`);
    let ended = 0;
    agt.model.script = ({ step }) => {
      if (step === 0) return bash(`touch ${marker}; ${command}`, { timeout: 600 });
      ended = Date.now();
      return 'done';
    };
    const id = await agt.ok(['run', '-d', '--mode', 'yolo', 'go']);
    await expect.poll(() => existsSync(marker), { interval: 10 }).toBe(true);
    const began = Date.now();
    const saved = await saveUntil(() => ended, agt.project, extension);
    await agt.ok(['wait', id]);
    expect((await agt.log(id)).find(({ type }) => type === 'tool_result').text).toMatch(/\[exit code 0]$/);
    const made = [...changed()].filter((name) => !saved.includes(name));
    await agt.ok(['undo', id]);
    const left = changed();
    return {
      seconds: (ended - began) / 1000,
      saves: saved.length,
      savesLost: saved.filter((name) => !left.has(name)).length,
      files: made.length,
      filesUndone: made.filter((name) => !left.has(name)).length,
    };
  });
}

test("ownership: a person's saves during long commands", { timeout: 3600_000 }, async () => {
  const total = (rounds, field) => sum(rounds.map((round) => round[field]));
  const ratesOf = (rounds) => ({
    'saves taken back': (100 * total(rounds, 'savesLost')) / total(rounds, 'saves'),
    "the command's files taken back": (100 * total(rounds, 'filesUndone')) / total(rounds, 'files'),
  });
  const all = [];
  for (const [name, setup] of Object.entries(COMMANDS)) {
    const rounds = await measure(setup);
    all.push(...rounds);
    const size = `${median(rounds.map(({ seconds }) => seconds)).toFixed(1)} s, ${total(rounds, 'saves')} saves, ${total(rounds, 'files')} files`;
    report(`Undo after ${name}: ${size}`, '%', ratesOf(rounds));
  }
  report(`Undo after all six: ${total(all, 'saves')} saves`, '%', ratesOf(all));
});
