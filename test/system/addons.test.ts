// An agt whose install scripts never ran. .ci/install-check tries the same advice under each npm, on real installs.
import { cpSync, linkSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { CHECKOUT, useAgt } from '../support/agt.ts';
import { inPty } from '../support/pty.ts';

const SQLITE = 'node_modules/better-sqlite3';
const BINARY = 'build/Release/better_sqlite3.node';

/** A copy of agt in which the package at `broken` has only these `files`. */
function copyWith(agt, broken, files) {
  const root = join(agt.root, "o'neil $HOME/agt");
  const copied = ['dist', 'package.json', ...files.map((name) => join(broken, name))];
  // Other tests write and rename V8's caches in dist/ meanwhile.
  const filter = (path) => !path.endsWith('.cache');
  for (const path of copied) cpSync(join(CHECKOUT, path), join(root, path), { recursive: true, filter });
  for (const path of readdirSync(join(CHECKOUT, 'node_modules')).map((name) => `node_modules/${name}`)) {
    if (path !== broken) symlinkSync(join(CHECKOUT, path), join(root, path));
  }
  return { root, cli: join(root, 'dist/agt.js') };
}

const withoutSqlite = (agt) => copyWith(agt, SQLITE, ['package.json', 'lib']);

/** Runs the command in `advice`. SQLite's install script is offered the checkout's binary, so that it need not compile. */
function follow(agt, advice) {
  const { version } = JSON.parse(readFileSync(join(CHECKOUT, SQLITE, 'package.json'), 'utf8'));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  agt.sh(`tar -czf ${name} -C "$FROM" ${BINARY}`, { env: { FROM: join(CHECKOUT, SQLITE) } });
  const env = { npm_config_better_sqlite3_local_prebuilds: agt.project, npm_config_update_notifier: 'false' };
  agt.sh(advice.split('`')[1], { env });
}

test('every way to the daemon gives one command, which builds the addon even under ignore-scripts', async () => {
  const agt = await useAgt();
  const { cli } = withoutSqlite(agt);
  const checks = JSON.parse((await agt.run(['doctor', '--json'], { cli })).stdout);
  const { detail, fix } = checks.find(({ name }) => name === 'addons');
  expect(detail).toBe('The addon better-sqlite3 is not built for this Node (Could not locate the bindings file)');

  for (const args of [['run', 'go'], ['ls'], ['demo'], ['daemon', 'run']]) {
    const { code, stderr } = await agt.run(args, { cli });
    expect({ args, code, stderr }).toEqual({ args, code: 1, stderr: expect.stringContaining(`${detail}. ${fix}`) });
  }
  const view = inPty([process.execPath, cli], { cwd: agt.project, env: agt.env });
  await view.until('npm run install').finally(() => view.kill());

  agt.write({ [join(agt.home, '.npmrc')]: 'ignore-scripts=true\n' });
  follow(agt, fix);
  await agt.ok(['ls'], { cli });
});

test('a restart onto an addon that does not load leaves the old daemon running, and the advice spares its binary', async () => {
  const agt = await useAgt();
  const { root, cli } = withoutSqlite(agt);
  const binary = join(root, SQLITE, BINARY);
  mkdirSync(dirname(binary), { recursive: true });
  writeFileSync(binary, 'built for another system');
  const { pid } = await agt.json(['daemon', 'start']);

  const { code, stderr } = await agt.run(['daemon', 'restart'], { cli });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('npm run install') });
  expect(await agt.json(['daemon', 'status'])).toMatchObject({ pid });

  // A second name for the file shows what a process that has it mapped would see.
  linkSync(binary, join(agt.project, 'mapped'));
  follow(agt, stderr);
  expect(agt.read('mapped')).toBe('built for another system');
  await agt.ok(['daemon', 'restart'], { cli });
});

test('a terminal names node-pty when that has no binary for this system', async () => {
  const agt = await useAgt();
  const { cli } = copyWith(agt, 'node_modules/node-pty', ['package.json', 'lib']);
  const { code, stderr } = await agt.run(['term', 'new', 'one'], { cli });
  expect(code).toBe(1);
  expect(stderr).toMatch(/The addon node-pty is not built.*build_from_source=true .*npm run install .*\/node-pty'`/);
});
