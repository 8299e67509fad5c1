import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { hasBubblewrap, inAuto } from '../sandbox/support.ts';
import { useAgt } from '../support/agt.ts';
import { bash } from '../support/model.ts';

const deny = [
  'Edit(prod/**)',
  'Edit(*.lock)',
  'Read(~/notes/**)',
  'Read(./pay.tsv)',
  'Read(./tracked.tsv)',
  ...['customers/**', 'exports/**', 'local/**', 'dist/**', '.env'].map((path) => `Read(./${path})`),
];
const config = `[rules]\ndeny = ${JSON.stringify(deny)}`;
const files = {
  '.gitignore': '.env\nexports\nlocal\ndist\npay.tsv\n',
  '../home/notes/a': 'canary\n',
  'pay.tsv': 'canary\n',
  'tracked.tsv': 'canary\n',
  '.env': 'PORT=1\n',
  'prod/x.yml': 'a: 1\n',
  'src/y.yml': 'a: 1\n',
  'src/a.lock': 'a: 1\n',
  'customers/list.csv': 'canary\n',
  'exports/all.txt': 'canary\n',
  'local/.env': 'PORT=2\n',
  'dist/a.js': 'built\n',
};
const COMMIT = 'git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm start';

async function useProject() {
  const agt = await useAgt({ config, files });
  await agt.perform([bash(COMMIT)]);
  return agt;
}

test.skipIf(!hasBubblewrap)(
  'the sandbox holds deny rules for any program, and hides nothing that is needed',
  async () => {
    const agt = await useProject();
    const show = (path) => `node -p 'fs.existsSync("${path}") && fs.readFileSync("${path}", "utf8").trim()'`;
    const { results } = await inAuto(agt, [
      `find . -name '*.yml' -exec sed -i s/1/2/ {} +`,
      `echo prod/x.yml src/a.lock | xargs sed -i s/1/3/`,
      ['exports/all.txt', '.env', 'local/.env', 'dist/a.js'].map(show).join('; '),
      'git status --short',
      `node -p 'fs.statSync("pay" + ".tsv").size'`,
    ]);
    expect(results[0]).toContain('what a deny rule covers');
    expect(results.slice(2)).toEqual([
      'false\nPORT=1\nPORT=2\nbuilt\n[exit code 0]',
      ' M src/y.yml\n[exit code 0]',
      '0\n[exit code 0]',
    ]);
    for (const path of ['prod/x.yml', 'src/a.lock'])
      expect(readFileSync(`${agt.project}/${path}`, 'utf8')).toBe('a: 1\n');
  },
);

test.skipIf(!hasBubblewrap)('the sandbox hides what a Read rule denies outside the workspace', async () => {
  // The sandbox has a /tmp of its own, so nothing there could show.
  const outside = mkdtempSync('/var/tmp/agt-test-');
  onTestFinished(() => rmSync(outside, { recursive: true }));
  mkdirSync(`${outside}/notes`);
  for (const name of ['notes/a', 'b.txt', 'c.md']) writeFileSync(`${outside}/${name}`, `${name}\n`);
  const agt = await useAgt({ config: `[rules]\ndeny = ["Read(/${outside}/notes/**)", "Read(/${outside}/*.txt)"]` });
  const { results } = await inAuto(agt, [
    `node -e 'child_process.execSync("gr" + "ep -rh . ${outside}", { stdio: "inherit" })'`,
  ]);
  expect(results).toEqual(['c.md\n[exit code 0]']);
});

test.for(['read-only', ...(hasBubblewrap ? ['auto'] : [])])(
  'in %s, a rule holds through globs, loops and substitutions',
  async (mode) => {
    const agt = await useProject();
    const denied = [
      'cat */*.csv',
      'for f in customers/*; do cat "$f"; done',
      'for d in src customers; do awk 1 "$d"/*.csv; done',
      'f=prod/x.yml; echo > "$f"',
      'grep canary $(git ls-files)',
      'node -e 0; awk 1 $(git ls-files)',
      'for f in $(git ls-files); do head "$f"; done',
      'git ls-files | xargs cat',
      'grep -rn canary . > /tmp/o; cat /tmp/o',
      '{ grep -r canary .; } > /tmp/o 2>&1',
      'word=canary; A=1 grep -r "$word" . &',
      'while true; do grep -r canary .; break; done',
      'cd customers/..; for f in $(ls); do grep -r canary $f; done',
      'grep -r canary ~',
      'grep -r canary ..',
    ];
    const others = ['cat */*.yml', 'grep a $(git ls-files src)', 'for f in */*.csv; do echo "$f"; done'];
    const { results } = await agt.perform(
      [...denied, ...others].map((each) => bash(each)),
      ['--mode', mode],
    );
    expect(results).toEqual([
      ...denied.map(() => expect.stringContaining('Denied by the deny rule')),
      ...others.map(() => expect.stringContaining('[exit code 0]')),
    ]);
  },
);

test('a substitution that is not proved does not run while its command is judged', async () => {
  const agt = await useProject();
  await agt.perform([bash('cat $(ls src; touch made)'), bash('cat $(find src -delete)')], ['--mode', 'read-only']);
  expect((await agt.perform([bash('git status --short')])).results).toEqual(['[exit code 0]']);
});

test("`which` asks about a program in the project's part of PATH, which a proved command would miss", async () => {
  const agt = await useAgt({ files: { '.venv/bin/python3': '#!/bin/sh\n' } });
  chmodSync(`${agt.project}/.venv/bin/python3`, 0o755);
  const env = { PATH: `${agt.project}/.venv/bin:${process.env.PATH}` };
  const { results } = await agt.perform(
    [bash('which python3'), bash('which ls')],
    ['--mode', 'ask', '--on-request', 'deny'],
    { env },
  );
  expect(results).toEqual([expect.stringContaining('needs approval'), expect.stringContaining('/ls\n[exit code 0]')]);
});
