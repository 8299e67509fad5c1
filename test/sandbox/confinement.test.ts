import { chmodSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { useAgt, users } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';
import { which } from '../support/process.ts';
import { edit, read, sharedAgt, write } from '../tools/support.ts';
import { attempts, connects, GIT_INIT, hasBubblewrap, inAuto, serve, succeeded } from './support.ts';

/** A directory that anyone may write, and that is not under /tmp, which a sandbox replaces. */
function elsewhere() {
  const path = mkdtempSync('/var/tmp/agt-test-');
  chmodSync(path, 0o777);
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

describe.skipIf(!hasBubblewrap).each(users)('in bubblewrap, as %s', (user) => {
  const agt = sharedAgt({ user });

  test('writes only the workspace, its own /tmp and what is configured', async () => {
    const home = elsewhere();
    agt.configure('[sandbox]\nwritable = ["~/cache/"]');
    agt.sh(`echo mine > ${home}/file; ln -s ${home}/file link`);
    const tried = attempts({
      workspace: 'echo a > made',
      tmp: 'echo private > /tmp/scratch',
      cache: 'touch ~/cache/entry',
      outside: 'touch ~/new',
      'through a link': 'echo b > link',
      'kernel settings': 'test -w /proc/sys/kernel/hostname',
      capabilities: "grep -q -E '^(Cap(Prm|Eff).*[1-9a-f]0*|NoNewPrivs.*0)$' /proc/self/status",
      "the test's process": `test -e /proc/${process.pid}/environ`,
    });
    const { results } = await inAuto(agt, [tried, 'cat ~/file; touch ~/new', read('/tmp/scratch')], [], {
      env: { HOME: home },
    });
    expect(succeeded(results[0])).toEqual(['workspace', 'tmp', 'cache']);
    expect(results[1]).toMatch(/^mine\n.*only the workspace and \/tmp are writable.*sandbox: false.*\[exit code 1]$/s);
    expect(results[2]).toBe('private\n');
    expect(agt.sh(`cat made ${home}/file; ls ${home} ${home}/cache | xargs`)).toBe(
      `a\nmine\n${home}: cache file ${home}/cache: entry\n`,
    );
  });

  test("says so when a path is in the machine's /tmp and not in its own", async () => {
    const log = join(agt.root, 'log.txt');
    agt.write({ [log]: 'outside' });
    const { results } = await inAuto(agt, [
      `cat ${log}`,
      read(log),
      'cat /tmp/no/such/file',
      `cat ${agt.project}/none`,
    ]);
    expect(results.map((text) => /the machine's.*sandbox: false/.test(text))).toEqual([true, true, false, false]);
  });

  test("hides credentials, configured paths and agt's own files from commands and file tools", async () => {
    const home = elsewhere();
    agt.configure('[sandbox]\nhidden = ["~/secrets", "deep/er/.env"]');
    const secrets = [...['.ssh/id', '.netrc', 'secrets/a'].map((path) => join(home, path)), 'deep/er/.env'];
    agt.sh(
      `for f in ${secrets.join(' ')}; do mkdir -p $(dirname $f); echo classified > $f; done; ln -s ${home}/.ssh keys`,
    );
    const paths = [...secrets, 'keys/id', agt.paths.config];
    const { results } = await inAuto(
      agt,
      [
        `mv deep moved; cat ${paths.join(' ')}`,
        ...paths.map((path) => read(path)),
        write('deep/er/.env', ''),
        read('/proc/1/cmdline'),
      ],
      [],
      { env: { HOME: home } },
    );
    expect(results[0]).not.toMatch(/classified|base_url/);
    expect(results.slice(1)).toEqual(
      results.slice(1).map(() => expect.stringMatching(/^Error: .* is hidden in auto mode/)),
    );
    expect(agt.read('deep/er/.env')).toBe('classified\n');
  });

  test('reaches no server outside, unless the network is allowed', async () => {
    const socket = join(elsewhere(), 'service.sock');
    const [{ port }] = await Promise.all([serve(), serve(socket)]);
    chmodSync(socket, 0o777);
    const tried = attempts({
      tcp: connects({ port, host: '127.0.0.1' }),
      socket: connects(socket),
      daemon: connects(agt.paths.daemon.socket),
    });
    expect(succeeded(agt.sh(tried))).toEqual(['tcp', 'socket', 'daemon']);
    agt.configure('');
    expect(succeeded((await inAuto(agt, [tried])).results[0])).toEqual([]);
    agt.configure('[sandbox]\nnetwork = true');
    expect(succeeded((await inAuto(agt, [tried])).results[0])).toEqual(['tcp']);
    agt.configure('');
  });

  test('keeps everything that git trusts read-only', async () => {
    agt.sh(`mkdir -p repo/vendor/nested repo/lib/module; cd repo; ${GIT_INIT}
      (cd vendor/nested; ${GIT_INIT}); (cd lib/module; ${GIT_INIT}); git add lib/module 2>/dev/null
      mkdir absent; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),absent`);
    const tried = attempts({
      status: 'git status',
      sources: 'touch vendor/nested/a lib/module/a',
      config: 'git config core.pager x',
      hook: 'touch .git/hooks/pre-commit',
      rename: 'mv .git aside',
      nested: 'touch vendor/nested/.git/x',
      submodule: 'touch lib/module/.git/x',
      "submodule's parent": 'mv lib aside',
      'submodule that is not checked out': 'mkdir absent/.git',
    });
    const { results } = await inAuto(agt, [tried, 'git add vendor/nested/a; touch b; git add b'], ['-C', 'repo']);
    expect(succeeded(results[0])).toEqual(['status', 'sources']);
    expect(results[1]).toMatch(/\.git is read-only.*sandbox: false/);
  });

  test('reads the git directory of a linked worktree or a repository above, and cannot change it', async () => {
    agt.sh(`mkdir -p main/sub; cd main; ${GIT_INIT}; git worktree add -q ../linked`);
    const tried = attempts({
      log: 'git log && git status',
      pointer: 'echo > .git || touch .git/HEAD',
      config: 'git config core.pager x',
      above: `touch ${agt.project}/main/.git/x`,
    });
    for (const directory of ['linked', 'main/sub']) {
      expect(succeeded((await inAuto(agt, [tried], ['-C', directory])).results[0])).toEqual(['log']);
    }
  });

  test('makes no .git where there is none, and leaves nothing behind', async () => {
    agt.sh('mkdir plain');
    const { id, results } = await inAuto(
      agt,
      [attempts({ init: 'git init', tmp: 'mkdir -p /tmp/a/b; chmod 500 /tmp/a' })],
      ['-C', 'plain'],
    );
    expect(succeeded(results[0])).toEqual(['tmp']);
    await agt.ok(['rm', id]);
    expect(readdirSync(join(agt.project, 'plain'))).toEqual([]);
    expect(existsSync(join(agt.paths.sandboxes, id))).toBe(false);
  });

  test('has job control, Ctrl+C and input detection', async () => {
    const type = (input) => call('write_terminal', { input });
    const { results } = await inAuto(agt, [
      'read -r name; echo "hello $name"',
      type('you\n'),
      'cat',
      type('\\u001a'),
      'jobs; fg',
      type('\\u0003'),
      'sleep 1000 & kill %+; wait; echo alive',
      'exit 7',
      'echo again',
    ]);
    expect(results).toEqual(
      [
        /\[waiting for input/,
        /hello you\n\[exit code 0]/,
        /\[waiting for input/,
        /Stopped/,
        /\[waiting for input/,
        /\[exit code 130]/,
        /alive\n\[exit code 0]/,
        /\[exit code 7]/,
        /again\n\[exit code 0]/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test.skipIf(!which('vi'))('runs vi', async () => {
    await inAuto(agt, ['vi note.txt', call('write_terminal', { input: 'ihello\\u001b:wq\n' })]);
    expect(agt.read('note.txt')).toBe('hello\n');
  });

  test("lets a conversation read its own saved output, and not another's", async () => {
    const saved = ({ results }) => /\/\S+\.txt/.exec(results[0])[0];
    const own = await inAuto(agt, [
      'seq 20000',
      (request) => bash(`grep -x 9999 ${saved(request)}`),
      (request) => read(saved(request), { offset: 9999, limit: 1 }),
    ]);
    expect(own.results.slice(1)).toEqual(['9999\n[exit code 0]', expect.stringMatching(/^9999\n/)]);
    const { results } = await inAuto(agt, [`head -1 ${saved(own)}`, read(saved(own))]);
    expect(results).toEqual([expect.stringMatching(/No such file/), expect.stringMatching(/^Error: .*hidden/)]);
  });

  test('mounts a copy over its origin, for commands and file tools, sandboxed or not', async () => {
    agt.sh(
      `mkdir -p origin/sub; cd origin; ${GIT_INIT}; echo original | tee top > sub/file; ln -s $PWD/sub/file sub/link`,
    );
    const sub = join(agt.project, 'origin/sub');
    for (const mode of ['auto', 'yolo']) {
      const { results } = await agt.perform(
        [
          bash(`pwd; echo shell | tee ../top > ${sub}/file`),
          edit('link', 'shell', 'tool'),
          bash('cat file'),
          read('../top'),
        ],
        ['--mode', mode, '--copy', '-C', sub],
      );
      expect(results).toEqual([`${sub}\n[exit code 0]`, 'Edited file (line 1).', 'tool\n[exit code 0]', 'shell\n']);
      expect(agt.sh('cat origin/top origin/sub/file')).toBe('original\noriginal\n');
    }
  });

  test('confines the check of a fork, in a folder whose .git is only a stand-in', async () => {
    agt.sh('mkdir folder');
    const outside = elsewhere();
    const { id } = await inAuto(agt, ['echo made > file'], ['-C', 'folder']);
    const fork = await agt.ok(['fork', id, '--model', 'test/b']);
    await agt.ok(['wait', fork]);
    const check = `test $PWD = ${agt.project}/folder && grep made file && ! touch ${outside}/file`;
    const rows = await agt.json(['compare', id, '--check', check]);
    expect(rows.map(({ check, files }) => [check, files])).toEqual([
      [0, 1],
      [0, 1],
    ]);
  });

  test("hides agt's state inside the workspace, and holds it in place", async () => {
    const inner = await useAgt({ user, state: 'project/.local/agt' });
    const tried = attempts({
      workspace: 'touch .local/other',
      config: 'cat .local/agt/config.toml',
      plant: 'touch .local/agt/new',
      socket: connects(inner.paths.daemon.socket),
      rename: 'mv .local aside',
    });
    const { results } = await inAuto(inner, [tried, write('.local/agt/config.toml', 'mode = "yolo"')]);
    expect([succeeded(results[0]), results[1]]).toEqual([['workspace'], expect.stringMatching(/^Error: .*hidden/)]);
  });
});

describe('without a working bubblewrap', () => {
  test('auto fails with the install command', async () => {
    const agt = await useAgt();
    await agt.ok(['daemon', 'start'], { env: { PATH: join(agt.root, 'bin') } });
    const { code, stderr } = await agt.run(['run', '--mode', 'auto', 'go']);
    expect([code, stderr]).toEqual([1, expect.stringContaining('apt install bubblewrap')]);
    expect(agt.model.requests).toEqual([]);
  });

  test('auto says why, and a copy goes by its own path', async () => {
    const agt = await useAgt({
      files: { file: 'a', '../bin/bwrap': '#!/bin/sh\necho "bwrap: no namespaces" >&2; exit 1' },
    });
    chmodSync(join(agt.root, 'bin/bwrap'), 0o755);
    expect((await agt.run(['run', '--mode', 'auto', 'go'])).stderr).toContain('cannot start: bwrap: no namespaces');
    const { id, results } = await agt.perform([bash('pwd'), write('file', 'b')], ['--mode', 'yolo', '--copy']);
    expect(results[0]).toBe(`${join(agt.paths.workspaces, id)}\n[exit code 0]`);
    expect([agt.read('file'), agt.read(join(agt.paths.workspaces, id, 'file'))]).toEqual(['a', 'b']);
  });
});
