import { describe, expect, onTestFinished, test } from 'vitest';
import { users } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { which } from '../support/process.ts';
import { hasSshd, startSshd } from '../support/sshd.ts';
import { ok, RUNNING, sharedAgt, startSession, statusOf, WAITING } from './session.ts';

const REPOSITORY = 'git init -q .; git config user.name t; git config user.email t@example.com';

describe.each(users)('real programs as %s', (user) => {
  const agt = sharedAgt({ user });

  test.skipIf(!which('vim'))('vim', async () => {
    const { bash, type, file } = await startSession(agt);
    expect(await bash('vim -u NONE -N story')).toMatch(/~\n~.*\[waiting for input: vim.*cursor at row 1, column 1\]$/s);
    expect(await type('ione\ntwo\\u001b[A!')).toMatch(/^one!\ntwo\n~.*row 1, column 5\]$/s);
    expect(await type('\\u001b:wq\n')).toBe(ok());
    expect(file('story')).toBe('one!\ntwo\n');
  });

  test.skipIf(!which('less'))('less', async () => {
    const { bash, type } = await startSession(agt);
    expect(await bash('seq 1000 >n; less n')).toMatch(
      /^1\n2\n.*\n39\nn\n\[highlighted: row 40 "n"\]\n\[waiting for input: less/s,
    );
    expect(await type('/^700\n')).toMatch(/^700\n701\n/);
    expect(await type('q')).toBe(ok());
  });

  test.skipIf(!which('python3'))('the Python REPL', async () => {
    const { bash, type } = await startSession(agt);
    expect(await bash('PYTHON_BASIC_REPL=1 python3 -q')).toMatch(/^>>>\n\[waiting for input: python/);
    expect(await type('import time; time.sleep(0.4); 2**10\n')).toMatch(/\n1024\n>>>\n\[waiting for input/);
    expect(await type('len("a\\tb\\u005cu0041")\n')).toContain('\n4\n');
    expect(statusOf(await type('\\u0004'))).toBe('[exit code 0]');
  });

  test('the Node REPL', async () => {
    const { bash, type } = await startSession(agt);
    expect(await bash('node')).toMatch(WAITING);
    expect(await type('for (const end = Date.now() + 400; Date.now() < end; ); 7 * 9\n')).toMatch(/\n63\n>\n\[waiting/);
    expect(statusOf(await type('.exit\n'))).toBe('[exit code 0]');
  });

  test('a server that waits on a socket does not wait for input', async () => {
    const { bash, read } = await startSession(agt);
    await bash(`node -e 'net.createServer().listen(0, "127.0.0.1", () => console.log("up"))'`, { timeout: 0 });
    await read({ until: 'up' });
    expect(await read({ timeout: 0.4 })).toMatch(RUNNING);
  });

  test.skipIf(!which('vim'))('git rebase -i', async () => {
    const { bash, type, sees } = await startSession(agt);
    await bash(
      `export EDITOR='vim -u NONE -N'; ${REPOSITORY}; for n in a b c; do touch $n; git add $n; git commit -qm $n; done`,
    );
    expect(await bash('git rebase -i HEAD~2')).toMatch(/pick \w+ (# )?b\npick \w+ (# )?c.*\[waiting for input: vim/s);
    await sees('pick');
    expect(await type('dd:wq\n', { timeout: 60 })).toMatch(/Successfully rebased.*\[exit code 0\]$/s);
    expect(await bash('git log --format=%s')).toBe(ok('c\na'));
  });

  test.skipIf(!which('mc'))('mc', async () => {
    const { bash, type, sees, read } = await startSession(agt);
    await bash('touch landmark; mc -u');
    expect(await sees('landmark')).toMatch(/Left +File +Command/);
    await type('\\u001b[18~');
    await sees('Create a new Directory');
    await type('made\n');
    await sees('/made');
    await type('\\u001b[21~');
    await read({ until: 'never printed' });
    expect(await bash('ls')).toMatch(/landmark\s+made/);
  });

  test.skipIf(!which('lazygit'))('lazygit', async () => {
    const { bash, type, sees, read } = await startSession(agt);
    await bash(`${REPOSITORY}; git commit -qm first --allow-empty; touch fresh`);
    await bash(
      "printf 'disableStartupPopups: true\\nupdate: {method: never}\\ngit: {autoFetch: false}' >.git/lazy.yml",
    );
    expect(await bash('lazygit -ucf .git/lazy.yml')).toMatch(WAITING);
    await sees('?? fresh');
    await type(' ');
    await sees('A  fresh');
    await expect
      .poll(() => bash('git status -s', { terminal: 'main' }))
      .toMatch(/^Error: lazygit is in the foreground/);
    await type('q');
    await read({ until: 'never printed' });
    expect(await bash('git status -s')).toBe(ok('A  fresh'));
  });
});

describe.skipIf(ENGINE)('through ssh', () => {
  const agt = sharedAgt();

  test.skipIf(!hasSshd)('a remote shell, a slow command and a remote password', async () => {
    const sshd = await startSshd();
    onTestFinished(() => sshd.stop());
    const { bash, type, read, sees } = await startSession(agt);
    expect(await bash(`ssh -F ${sshd.config} box 'sleep 0.6; echo far'`)).toBe(ok('far'));
    expect(await bash(`ssh -tF ${sshd.config} box "PS1='far> ' sh"`)).toMatch(WAITING);
    await sees('far>');
    await type('sleep 0.5; echo $((6 * 7))\n', { timeout: 0 });
    expect(await read({ until: '42' })).toContain('42');
    await type(`bash -c 'read -sp "Pass"word:\\ '\n`, { timeout: 0 });
    await sees('\nPassword:');
    expect(await read({ timeout: 60 })).toMatch(/\[waiting for a secret: ssh/);
    await type('\n');
    await type('exit 4\n', { timeout: 0 });
    expect(statusOf(await read({ until: 'never printed' }))).toBe('[exit code 4]');
  });
});
