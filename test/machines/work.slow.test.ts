import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { image } from '../models/support/files.ts';
import { KEY } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { bash, call, steps } from '../support/model.ts';
import { engineName, hasEngine, ROOT, withMachine } from './support.ts';

describe.skipIf(!hasEngine)('in a container (needs an engine, or bubblewrap)', () => {
  test('nothing of the person enters it, and it runs unprivileged', async () => {
    const files = { 'token.local': 'ignored-secret', 'build/out': 'ignored-secret', 'fixture.pem': 'tracked' };
    const agt = await withMachine({
      files,
      env: { MINE: 'persons-variable', https_proxy: 'http://u:persons-variable@127.0.0.1:9', no_proxy: '*' },
    });
    agt.write({ '.env': 'ignored-secret', 'new.txt': 'untracked' });
    agt.sh('git remote add origin https://me:ignored-secret@example.test/x; git config user.name Ada');
    const [who, listed, git] = await agt.work([
      'id -u; grep -E "CapEff|NoNewPrivs" /proc/self/status; ls /var/run/secrets; pwd',
      'ls -A',
      'git log --format=%s; git status --short; git config user.name',
      ': >.gitignore',
    ]);
    expect(who).toMatch(new RegExp(`^1000\\nCapEff:\\s+0+\\nNoNewPrivs:\\s+1\\n.*No such.*\\n${ROOT}\\n`));
    expect(listed.split(/\s+/).slice(0, -3)).toEqual(['.git', '.gitignore', 'a.txt', 'fixture.pem', 'new.txt']);
    expect(git).toBe('start\n?? new.txt\nAda\n[exit code 0]');
    await agt.more(['true']);
    const search = `grep -rasl -e ignored-secret -e persons-variable -e ${KEY} /var/tmp /proc/*/environ; true`;
    expect(agt.inContainer(await agt.idOf(), search)).toBe('');
    if (ENGINE === 'kubernetes') expect(await agt.ok(['log', 'c'])).toContain('cannot tell that network = false holds');
    else if (ENGINE) expect(agt.inContainer(await agt.idOf(), 'ls /sys/class/net')).toBe('lo\n');
  });

  test('terminals keep their state, drive programs, take a password and a person, and save long output', async () => {
    const agt = await withMachine();
    const results = await agt.work([
      'export COLOUR=blue; cd /tmp',
      'echo $COLOUR $PWD',
      call('new_terminal', { name: 'second', sandbox: false }),
      bash('python3', { terminal: 'second', sandbox: false, reason: 'none' }),
      call('write_terminal', { terminal: 'second', input: 'import os; 6*7, os.getuid()\n' }),
      call('close_terminal', { terminal: 'second' }),
      'seq 30000',
    ]);
    expect(results[1]).toBe('blue /tmp\n[exit code 0]');
    expect(results[4]).toMatch(/\(42, 1000\).*waiting for input/s);
    const [path] = /\S+\.txt/.exec(results[6]);
    expect(await agt.more([call('read_file', { path, offset: 15000, limit: 1 })])).toEqual([
      expect.stringMatching(/^15000\n/),
    ]);

    agt.model.script = steps(bash('read -rsp "Password: " word; echo; echo ${#word}; read -r name; echo hello $name'));
    await agt.ok(['send', 'c', '-d', 'more']);
    await agt.ok(['answer', (await agt.request()).id], { input: 'swordfish\n' });
    await agt.ok(['wait', 'c']);
    await agt.ok(['term', 'send', 'c', 'Ada\n']);
    await expect.poll(() => agt.ok(['term', 'read', 'c'])).toMatch(/9\nAda\nhello Ada/);
    expect(await agt.json(['term', 'ls'])).toMatchObject([{ name: 'main', cwd: '/tmp', pid: null }]);
  });

  test("the file tools act on the container's files, ignored and large ones too, and on none here", async () => {
    const agt = await withMachine({ files: { 'shot.png': await image(8, 8) } });
    const results = await agt.work([
      'mkdir build; seq 400000 >build/big; ln -s /etc/debian_version link; chmod -w shot.png',
      call('edit_file', { path: 'build/big', old: '\n399999\n', new: '\nnearly\n' }),
      call('read_file', { path: 'build/big', offset: 399999 }),
      call('write_file', { path: 'sub/new.txt', content: 'é\n' }),
      call('write_file', { path: '/tmp/there', content: 'x' }),
      call('read_file', { path: '.' }),
      call('read_file', { path: 'shot.png' }),
      call('read_file', { path: `${agt.project}/a.txt` }),
      call('write_file', { path: 'link', content: 'x' }),
      call('write_file', { path: '.git/config', content: 'x' }),
      'cat sub/new.txt /tmp/there',
    ]);
    expect(results[2]).toMatch(/^nearly\n400000\n/);
    expect(results.slice(5)).toEqual([
      '.git/\n.gitignore\na.txt\nbuild/\nlink (link)\nshot.png\nsub/',
      '[shot.png (image, 8×8)]',
      expect.stringContaining('does not exist'),
      expect.stringMatching(/debian_version: (permission denied|.*read-only)/),
      expect.stringContaining('part of .git'),
      'é\nx\n[exit code 0]',
    ]);
  });

  test('diff, undo, rewind and pick go by what it changed, and rm deletes it', async () => {
    const agt = await withMachine({ files: { 'gone/old.txt': 'old\n' } });
    await agt.work([
      "echo b >>a.txt; chmod +x a.txt; rm -r gone; ln -s /etc/passwd link; mkdir build; touch build/x $'\\xff'",
    ]);
    await agt.more(["head -c 3000000 /dev/urandom >large; rm $'\\xff'"]);
    const id = await agt.idOf();
    expect((await agt.ok(['diff', 'c', '--stat'])).match(/[\w./]+(?= +\|)/g)).toEqual([
      'a.txt',
      'gone/old.txt',
      'large',
      'link',
    ]);
    const sum = agt.inContainer(id, 'cksum large');
    await agt.ok(['undo', 'c']);
    await agt.ok(['undo', 'c']);
    expect(agt.inContainer(id, 'git status --short; ls build')).toBe('x\n');
    await agt.ok(['redo', 'c']);
    await agt.ok(['redo', 'c']);
    await agt.more(['echo wrong >a.txt']);
    await agt.ok(['rewind', 'c']);
    expect(agt.inContainer(id, 'cat a.txt')).toBe('a\nb\n');

    expect(await agt.json(['machines'])).toEqual([
      { name: 'box', engine: engineName, image: 'localhost/base:1', conversations: [id] },
    ]);
    expect(await agt.json(['ls'])).toMatchObject([{ machine: 'box' }]);
    await agt.ok(['pick', 'c']);
    expect(agt.sh('cksum large; readlink link; test -x a.txt; ls')).toBe(`${sum}/etc/passwd\na.txt\nlarge\nlink\n`);
    await agt.ok(['rm', 'c']);
    await expect.poll(agt.containers).not.toContain(id);
  });

  test('a tracked file that is named like a secret comes back after a check or an undo', async () => {
    const agt = await withMachine({ files: { 'fixture.pem': 'tracked' } });
    await agt.work(['touch b.txt']);
    const id = await agt.idOf();
    await agt.ok(['compare', 'c', '--check', 'rm fixture.pem']);
    expect(agt.inContainer(id, 'cat fixture.pem')).toBe('tracked');
    await agt.more(['rm fixture.pem']);
    await agt.ok(['undo', 'c']);
    expect(agt.inContainer(id, 'cat fixture.pem')).toBe('tracked');
  });

  test('its commits reach a branch, and its git directory reaches nothing', async () => {
    const agt = await withMachine();
    await agt.work([
      'echo b >a.txt; git commit -qam first; echo c >c.txt',
      'echo planted >.git/hooks/post-checkout; git config core.fsmonitor planted',
    ]);
    await agt.ok(['pick', 'c', '--branch', 'won']);
    expect(agt.sh('git log --format=%s won; git show won:c.txt')).toBe('go\nfirst\nstart\nc\n');
    const [{ workspace }] = await agt.json(['ls']);
    expect(agt.sh(`grep -rl planted .git ${workspace}/.git || true`)).toBe('');
  });

  test('ask asks, also to read, unless a rule allows', async () => {
    const agt = await withMachine({
      script: steps(bash('git status'), bash('ls'), bash('git status; ls'), call('read_file', { path: 'a.txt' })),
    });
    await agt.ok(agt.args('ask', '-d', '--allow', 'git status'));
    for (const command of ['ls', 'git status; ls']) {
      const request = await agt.request();
      expect(request).toMatchObject({ input: { command }, reason: 'it runs on box', cwd: ROOT });
      await agt.ok(['approve', request.id]);
    }
    await agt.ok(['wait', 'c']);
    expect((await agt.results()).at(-1)).toBe('a\n');
  });

  test('setup, --until and a delegate run there, and what a check writes is taken back', async () => {
    const agt = await withMachine({ settings: 'setup = "mkdir build; id -u >>build/set-up; touch litter"' });
    const main = steps(call('delegate', { task: 'help' }));
    agt.model.script = (request) => (request.users[0] === 'help' ? steps(bash('cp build/set-up done')) : main)(request);
    await agt.ok(agt.args('auto', '--until', 'touch report; grep 1000 done'));
    expect(await agt.ok(['diff', 'c', '--stat'])).toMatch(/^done \| 1 \+\n 1 file/);
    expect(agt.inContainer(await agt.idOf(), 'ls')).toBe('a.txt\nbuild\ndone\n');
  });

  test('a check takes back none of the work before it, though that is still being fetched', async () => {
    const agt = await withMachine();
    await agt.work(['touch {1..300}.new'], agt.args('auto', '--until', 'touch report'));
    expect(await agt.ok(['diff', 'c', '--stat'])).toContain(' 300 files');
    expect(agt.inContainer(await agt.idOf(), 'ls *.new | wc -l; ls | grep -v new')).toBe('300\na.txt\n');
  });

  test("a project's hook runs there, a person's hook and skill stay here, and a project's server does not start", async () => {
    const hooks = (command) =>
      JSON.stringify({ hooks: { PostToolUse: [{ matcher: 'Write', hooks: [{ type: 'command', command }] }] } });
    const files = {
      '.agents/hooks.json': hooks('id -u >by-project'),
      '../agt/hooks.json': hooks('echo formatted >>"$(jq -r .tool_input.file_path)"'),
      '../home/.agents/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies\n---\nBe tidy.',
      '.mcp.json': JSON.stringify({ mcpServers: { own: { command: 'touch', args: ['started'] } } }),
    };
    const agt = await withMachine({ files });
    await agt.ok(['trust', '--yes']);
    const skill = call('read_file', { path: '~/.agents/skills/tidy/SKILL.md' });
    const results = await agt.work([
      call('write_file', { path: 'b.txt', content: 'b\n' }),
      'cat b.txt by-project; ls started',
      skill,
    ]);
    expect(results.slice(1)).toEqual([
      expect.stringMatching(/^b\nformatted\n1000\n.*No such/),
      expect.stringContaining('Be tidy.'),
    ]);
    expect(await agt.ok(['log', 'c'])).toContain('It would run on this computer');
  });

  test('a port is forwarded', async () => {
    const agt = await withMachine();
    const results = await agt.work([
      'head -c 5000000 /dev/zero >big.local; python3 -m http.server 8000 --bind 127.0.0.1',
    ]);
    expect(results[0]).toContain('listening on port 8000');
    const probe = createServer().listen(0, '127.0.0.1');
    await once(probe, 'listening');
    const local = probe.address().port;
    expect((await agt.run(['forward', 'c', `8000:${local}`])).stderr).toContain('another program is using it');
    await once(probe.close(), 'close');
    expect(await agt.json(['forward', 'c', `8000:${local}`])).toEqual({
      forwards: [{ port: 8000, local }],
      listening: [8000],
    });
    const get = async (name) => (await (await fetch(`http://127.0.0.1:${local}/${name}`)).arrayBuffer()).byteLength;
    expect(await Promise.all(['a.txt', 'big.local'].map(get))).toEqual([2, 5_000_000]);
    await agt.ok(['forward', 'c', '--stop', '8000']);
    await expect(get('a.txt')).rejects.toThrow();
  });

  test("a fork goes there with its parent's files and directory, and without its exports", async () => {
    const agt = await withMachine({ files: { 'sub/b.txt': '' } });
    await agt.work(['export MINE=here; cd sub; touch made'], ['run', '-n', 'c', '--mode', 'yolo', 'go']);
    agt.model.script = steps(bash('echo "[$MINE]" $PWD *; touch again'));
    const fork = await agt.ok(['fork', 'c', '--on', 'box', '-p', 'go on']);
    await agt.ok(['wait', fork]);
    expect((await agt.results(fork)).at(-1)).toBe(`[] ${ROOT}/sub b.txt made\n[exit code 0]`);
    const second = await agt.ok(['fork', fork, '-p', 'and on']);
    await agt.ok(['wait', second]);
    expect((await agt.results(second)).at(-1)).toContain('sub again b.txt made');
    expect(agt.containers()).toContain(second);
  });
});
