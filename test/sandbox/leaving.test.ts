import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { useAgt, users } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';
import { answering } from './internet.ts';
import { attempts, GIT_INIT, get, hasBubblewrap, inAuto, serve, startServer, succeeded } from './support.ts';

const AUTO = ['--mode', 'auto'];
const COMMIT = 'git -c user.name=t -c user.email=t@example.com commit -q';
const outside = (command, rest) => bash(command, { sandbox: false, reason: 'the task needs it', ...rest });

describe.skipIf(!hasBubblewrap)('with bubblewrap', () => {
  test('one command leaves the sandbox, in a fresh shell, and asks every time', async () => {
    const agt = await useAgt({ files: { 'sub/f': '' }, config: '[rules]\nallow = ["touch"]\ndeny = ["rm"]' });
    const asked = await answering(agt, () => ['approve', '--always']);
    const { id, results } = await agt.perform(
      [
        bash('cd sub; export PLANTED=1; touch() { echo planted; }; export -f touch'),
        outside('touch ~/one; echo "[$PLANTED] ${PWD##*/}"; export LEFT=1'),
        outside('touch ~/two; echo "[$LEFT]"'),
        outside('rm f'),
        bash('touch ~/three', { sandbox: false }),
        bash('echo $PLANTED; cd /tmp'),
        outside('pwd'),
      ],
      AUTO,
    );
    expect(results.slice(1)).toEqual([
      '[] sub\n[exit code 0]',
      '[]\n[exit code 0]',
      expect.stringContaining('the deny rule "rm"'),
      expect.stringContaining('needs a reason'),
      '1\n[exit code 0]',
      expect.stringContaining('exists only in the sandbox'),
    ]);
    expect(asked).toHaveLength(2);
    expect(asked[0]).toMatchObject({ tool: 'bash', reason: expect.stringContaining('the task needs it') });
    expect(asked[0].always).toBeUndefined();
    expect(agt.sh('ls ~')).toBe('one\ntwo\n');
    await expect
      .poll(async () => (await agt.json(['term', 'ls'])).map(({ address }) => address))
      .toEqual([`${id}:main`]);
  });

  test('a command outside that wants input gets a terminal, whose keys ask, and which ends with it', async () => {
    const agt = await useAgt();
    const asked = await answering(agt);
    let terminal;
    const { results } = await agt.perform(
      [
        outside('read -p "Name? " name; echo "hi $name"'),
        ({ body }) => {
          terminal = /terminal (outside-\d+)/.exec(JSON.stringify(body))[1];
          return call('write_terminal', { terminal, input: 'you\n' });
        },
        () => call('write_terminal', { terminal, input: 'id\n' }),
      ],
      AUTO,
    );
    expect(asked.map(({ tool }) => tool)).toEqual(['bash', 'write_terminal']);
    expect(results[1]).toContain('hi you');
    expect(results[2]).toMatch(/^Error: /);
  });

  test("the file tools share the sandbox's /tmp", async () => {
    const agt = await useAgt();
    const name = `/tmp/${agt.root.split('-').at(-1)}/note`;
    const { results } = await inAuto(agt, [
      call('write_file', { path: name, content: 'one\n' }),
      call('edit_file', { path: name, old_string: 'one', new_string: 'two' }),
      `cat ${name}; ln -s /var/tmp /tmp/out`,
      call('write_file', { path: '/tmp/out/agt-planted', content: '' }),
      call('write_file', { path: '../beside', content: '' }),
    ]);
    expect(results[2]).toBe('two\n[exit code 0]');
    for (const result of results.slice(3)) expect(result).toContain('outside the workspace');
    expect(existsSync(name)).toBe(false);
  });

  test.each(users)(
    'as %s: commits in a copy need no approval, and nothing planted there runs outside',
    async (user) => {
      const agt = await useAgt({ user, files: { f: 'one\n' } });
      agt.sh(
        `${GIT_INIT}; git add f; ${COMMIT} -m f; printf '#!/bin/sh\\ntouch ${agt.home}/ran\\n' > plant; chmod +x plant`,
      );
      const plant = [
        'core.fsmonitor',
        'core.alternateRefsCommand',
        'core.sshCommand',
        'filter.x.clean',
        'uploadpack.packObjectsHook',
      ]
        .map((key) => `git config ${key} ${agt.project}/plant`)
        .join('; ');
      const hooks = 'for hook in reference-transaction post-index-change; do cp plant .git/hooks/$hook; done';
      const { id, results } = await inAuto(
        agt,
        [`echo two > f; ${COMMIT} -am two`, `${plant}; ${hooks}; mv .git .moved`],
        ['--copy'],
      );
      expect(results[0]).toBe('[exit code 0]');
      expect(results[1]).toContain('busy');
      await agt.ok(['fork', id, '--at', 'start', '-p', 'again']);
      await agt.ok(['pick', id, '--branch', 'done']);
      expect(agt.sh('git log --format=%s done')).toBe('two\nf\nstart\n');
      expect(agt.sh('ls ~; git config core.fsmonitor || true')).toBe('');
    },
  );

  test.each([
    ['commondir', (hidden) => `echo ${hidden} > .git/commondir`],
    [
      'alternates',
      (hidden, commit) => `echo ${hidden}/objects > .git/objects/info/alternates; echo ${commit} > .git/refs/heads/x`,
    ],
  ])('a copy cannot name a hidden repository through %s, and have it fetched', async (_, plant) => {
    const agt = await useAgt({ files: { f: '', '../home/hidden/key': 'secret' } });
    agt.sh(GIT_INIT);
    const commit = agt.sh(`cd ~/hidden; git init -q; git add key; ${COMMIT} -m hidden; git rev-parse HEAD`).trim();
    const { id } = await inAuto(agt, [`echo x > f; ${plant(`${agt.home}/hidden/.git`, commit)}`], ['--copy']);
    await agt.run(['fork', id, '-p', 'again']);
    await agt.run(['pick', id, '--branch', 'done']);
    expect(agt.sh(`git cat-file -e ${commit} 2>/dev/null || find ${agt.paths.state} -name ${commit.slice(2)}`)).toBe(
      '',
    );
  });

  test('a malformed commit does not leave a copy', async () => {
    const agt = await useAgt({ files: { f: '' } });
    agt.sh(GIT_INIT);
    const tree = '$(printf "100644 blob $(git hash-object -w f)\\t.git\\n" | git mktree)';
    const commit = `git update-ref HEAD $(git -c user.name=t -c user.email=t@example.com commit-tree -p HEAD -m bad ${tree})`;
    const { id } = await inAuto(agt, [commit], ['--copy']);
    expect(await agt.run(['pick', id, '--branch', 'done'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('hasDotgit'),
    });
    expect(agt.sh('git branch --list done; git fsck 2>&1')).toBe('');
  });

  test('an added directory can be written, but not its .git, and no longer once it is taken away', async () => {
    const agt = await useAgt({ files: { '../home/lib/f': '' } });
    agt.sh(`cd ~/lib; ${GIT_INIT}`);
    const tried = attempts({ file: 'touch ~/lib/new', hook: 'touch ~/lib/.git/hooks/x' });
    const { id, results } = await inAuto(
      agt,
      [tried, call('write_file', { path: '~/lib/two', content: '' })],
      ['--add-dir', '../home/lib'],
    );
    expect(succeeded(results[0])).toEqual(['file']);
    expect(agt.sh('ls ~/lib; rm ~/lib/new ~/lib/two')).toBe('f\nnew\ntwo\n');
    await agt.ok(['send', id, '--add-dir', '', 'again']);
    expect(agt.sh('ls ~/lib')).toBe('f\n');
  });

  test('agt forward offers a port, through a restart, until it is stopped', async () => {
    const agt = await useAgt();
    const [taken, free] = await Promise.all([serve(), serve()]);
    await free.close();
    const page = () =>
      fetch(`http://127.0.0.1:${free.port}`).then(
        (response) => response.text(),
        () => 'unreachable',
      );
    const { id } = await inAuto(agt, [startServer(3000, 'inside'), get(3000)]);
    expect(await agt.json(['forward', id])).toEqual({ forwards: [], listening: [3000] });
    expect((await agt.run(['forward', id, `3000:${taken.port}`])).stderr).toContain('another program is using it');
    expect(await agt.run(['forward', id, '3000:x'])).toMatchObject({ code: 2 });
    expect(await agt.ok(['forward', id, `3000:${free.port}`])).toBe(`Port 3000 is at http://localhost:${free.port}`);
    await agt.ok(['daemon', 'restart']);
    await expect.poll(page).toBe('inside');
    await agt.ok(['forward', id, '--stop', '3000']);
    await expect.poll(page).toBe('unreachable');
    expect((await agt.run(['forward', id, '--stop', '3000'])).stderr).toContain('is not forwarded');
  });
});

test('where AppArmor stops bubblewrap, the error and doctor give the remedy', async () => {
  const agt = await useAgt({
    files: { '../bin/bwrap': '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' },
  });
  agt.sh('chmod +x ../bin/bwrap');
  expect((await agt.run(['run', ...AUTO, 'go'])).stderr).toMatch(/uid map.*apparmor_parser/s);
  expect((await agt.run(['doctor'])).stdout).toContain('apparmor_parser');
});
