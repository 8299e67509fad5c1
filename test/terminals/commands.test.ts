import { existsSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { users } from '../support/agt.ts';
import { ENGINE } from '../support/engine.ts';
import { isAlive, which } from '../support/process.ts';
import { ok, RUNNING, sharedAgt, startSession, statusOf, UNTIL_GO, WAITING } from './session.ts';

const wide = 'wide '.repeat(90).trim();

/** Commands in turn, each with its whole result or a pattern for it. */
const exact = {
  'both streams and the exit code': [
    ['echo to-out; echo to-err >&2; (exit 9)', 'to-out\nto-err\n[exit code 9]'],
    ['echo $?', ok('9')],
  ],
  'no output, and no final newline': [
    [':', ok()],
    ['printf half', ok('half')],
    ['echo; echo whole', ok('\nwhole')],
  ],
  'directory, variables and functions persist': [
    ['mkdir in; cd in; export E=e; P=p; declare -A M=([k]=v); hi() { echo hi; }', ok()],
    ['echo "${PWD##*/} $E $P ${M[k]}"; hi', ok('in e p v\nhi')],
  ],
  'a real tty': [['[ -t 0 ] && [ -t 1 ] && [ -t 2 ] && stty size', ok('40 120')]],
  'a heredoc, a comment or an ampersand at the end': [
    ["cat <<'E'\n$x\nE", ok('$x')],
    ['echo y # why', ok('y')],
    ['sleep 0 &', ok()],
  ],
  'tabs, in and out': [
    ["cat >t <<'E'\na\tb\n\t\tc\n1234567\td\nE\ntr -cd '\\t' <t | wc -c", ok('4')],
    ['cat t', ok('a\tb\n\t\tc\n1234567\td')],
  ],
  'history expansion is off': [['echo "a!b !!"', ok('a!b !!')]],
  'a line longer than the tty takes': [[`printf %s '${'z'.repeat(9000)}' | wc -c`, ok('9000')]],
  'wrapped lines are rejoined': [
    [`echo ${wide}`, ok(wide)],
    [`echo x${'語'.repeat(100)}`, ok(`x${'語'.repeat(100)}`)],
  ],
  'wide and combining characters': [["echo '한글 naïve e\u0301 🚀'", ok('한글 naïve e\u0301 🚀')]],
  'colours go, and a progress bar leaves its last frame': [
    ["printf '\\e[1;32mok\\e[m\\n'; for i in {1..500}; do printf '\\r[%d]' $i; done", ok('ok\n[500]')],
  ],
  'a cleared screen': [
    ['clear; echo top', ok('top')],
    ['seq 50; clear; echo top', ok('top')],
    ['clear; echo top', ok('top')],
  ],
  'set -e ends its command, and only that': [
    ['set -euo pipefail\nf() { (exit 5); echo no; }\nf\necho no', '[exit code 5]'],
    ['false | true; echo "$?$unset"; false; f', ok('0\nno')],
    ['set -e; false || echo spared; (false; echo no); echo no', 'spared\n[exit code 1]'],
    ['type -t f', ok('function')],
  ],
  'other options are reset': [
    ['shopt -s nullglob; set -fC; IFS=x', ok()],
    ['echo *.none; v=axb; echo $v; : >f; : >f', ok('*.none\naxb')],
  ],
  'tracing and exporting everything end with their command': [
    ["set -a; trap 'echo step' DEBUG; :", ok('step')],
    ['set -x', ok()],
    ['env | grep -c ^__agt', '0\n[exit code 1]'],
  ],
  "traps end with their command, as a script's do": [
    ["trap 'echo left with $?' EXIT; echo body; (exit 4)", 'body\nleft with 4\n[exit code 4]'],
    ["set -e; sleep 999 & trap 'kill $!; wait' EXIT; false; echo no", /^(?!.*no).*\[exit code 1\]$/s],
    ["jobs -r; trap 'echo child' CHLD", /^(?!.*Running).*\[exit code 0\]$/s],
    ['/bin/echo alone', ok('alone')],
  ],
  'a shell that ends in spite of its own trap, or by exec, leaves its state': [
    ["trap 'echo bye' EXIT; mkdir a; cd a; export A=1; exit 2", /^bye\n.*\[exit code 2\]$/s],
    ['mkdir b; cd b; export B=2; exec echo replaced', /^replaced\n.*\[exit code 0\]$/s],
    ['echo "$A $B $PWD"', /^1 2 .*\/a\/b\n/],
  ],
  'exit spares the jobs': [
    ['sleep 999 & server=$!', ok()],
    ['false || exit 3; echo no', '[exit code 3]'],
    ['kill -0 $server', ok()],
  ],
  'functions and read-only variables do not break the shell': [
    ['cd() { :; }; printf() { :; }; local() { :; }; return() { :; }; builtin() { :; }', ok()],
    ['enable -n printf read', ok()],
    ["set -eu; readonly cwd=1 code=2 option=3 PS1='$ ' IFS=$'\\n'", ok()],
    ['false; echo "on$unset"; (exit 3)', 'on\n[exit code 3]'],
  ],
  'PWD taken for something else': [
    ['touch here; PWD=word', ok()],
    ['unset PWD', ok()],
    ['ls', ok('here')],
  ],
  'output through a relay is in the result, and a closed one is opened again': [
    ['exec > >(tee log) 2>&1; echo relayed; (exit 3)', 'relayed\n[exit code 3]'],
    ['exec > >(sleep 0.4; sort); echo b; echo a', ok('a\nb')],
    ['set -e; exec > >(sleep 0.4; cat); echo last; false; echo no', /^\n?last\n\[exit code 1\]$/],
    ['exec >&-', ok()],
    ['echo direct', ok('direct')],
  ],
  'output cannot fake an end': [["printf '\\e]133;D;0\\a'; sleep 0.2; echo after; (exit 2)", 'after\n[exit code 2]']],
  'a changed prompt': [
    ["PS1='% '; PS0=; PROMPT_COMMAND=:; echo 1", ok('1')],
    ['unset PROMPT_COMMAND PS1; echo 2', ok('2')],
    ['echo 3', ok('3')],
  ],
  'redirections end with their command': [
    ['exec >log 2>&1 </dev/null; echo hidden', ok()],
    ['cat log; [ -t 0 ]', ok('hidden')],
  ],
  'raw mode is undone': [
    ['stty raw -echo -isig', ok()],
    ["stty -a | grep -owE -- '-?(isig|icanon|echo)' | xargs", ok('isig icanon echo')],
  ],
  'screen modes are undone': [
    ["printf '\\e[?1049h\\e(0\\e[2;5r\\e[?7l\\e[4h\\e]0;open'", ok()],
    [`echo ${wide}`, ok(wide)],
  ],
  'tab stops are put back': [
    ["printf '\\e[3gab\\eH\\r\\e[K'", ok()],
    ["printf 'a\\tb'", ok('a\tb')],
  ],
  "a query's answer is not typed at the prompt": [
    ["stty -echo -icanon; printf '\\e[6n'; until read -t 0; do :; done", ok()],
    ['echo clean', ok('clean')],
    // These answers may come before the command ends, and the tty then echoes them, or after.
    ["printf '\\e[6n\\e[c'", /\[exit code 0\]$/],
    ['echo clean', ok('clean')],
  ],
  'silence is not a prompt': [['sleep 0.7 | cat; echo over', ok('over')]],
};

describe.each(users)('bash as %s', (user) => {
  const agt = sharedAgt({ user });

  test.each(Object.entries(exact))('%s', async (_, commands) => {
    const { bash } = await startSession(agt);
    for (const [command, result] of commands)
      expect(await bash(command), command).toEqual(result instanceof RegExp ? expect.stringMatching(result) : result);
  });

  test('bad syntax is an error, not a hang', async () => {
    const { bash } = await startSession(agt);
    expect(await bash("echo 'open")).toMatch(/unexpected EOF.*\[exit code 2\]$/s);
    expect(await bash('if true; then')).toMatch(/\[exit code 2\]$/);
    expect(await bash('echo fine')).toBe(ok('fine'));
  });

  test('exit and exec report their code, and the next shell has the state', async () => {
    const { bash } = await startSession(agt);
    expect(
      statusOf(await bash("mkdir d; cd d; export A=$'1\\n\"é' MY_TOKEN=abcdefgh12345678; unset LANG; exit 6")),
    ).toBe('[exit code 6]');
    expect(await bash('exec echo replaced')).toMatch(/^replaced\n.*\[exit code 0\]$/s);
    expect(await bash('echo "${PWD##*/} $A ${#MY_TOKEN} ${LANG-none}"')).toBe(ok('d 1\n"é 16 none'));
  });

  test('binary noise does not spoil the next command', async () => {
    const { bash } = await startSession(agt);
    expect(statusOf(await bash('head -c 60000 /bin/bash'))).toBe('[exit code 0]');
    expect(await bash('echo legible')).toBe(ok('legible'));
  });

  test('a deleted directory is left, and no command runs in the wrong one', async () => {
    const { bash, sh, directory } = await startSession(agt);
    expect(await bash('mkdir a; cd a; rmdir ../a')).toContain(`now in ${directory}.`);
    await bash('mkdir b; cd b');
    sh('rmdir b');
    expect(await bash('touch astray')).toMatch(/did not run.*\[exit code 1\]$/s);
    expect(await bash('ls')).toBe(ok());
  });

  test('no pager opens', async () => {
    const { bash } = await startSession(agt, { env: { PAGER: 'less', GIT_PAGER: 'less' } });
    expect(await bash('seq 200 >n; git diff --no-index /dev/null n')).toMatch(/\+200\n\[exit code 1\]$/);
  });

  test('a background job does not hold the call, and can be waited for', async () => {
    const { bash, read, sh } = await startSession(agt);
    expect(await bash(`(${UNTIL_GO}; while :; do echo beat; sleep 0.01; done) & echo begun`)).toBe(ok('begun'));
    const heard = read({ until: 'beat' });
    sh('touch go');
    expect(await heard).toContain('beat');
    expect(await bash('echo through')).toMatch(/through.*\[exit code 0\]$/s);
  });

  test('a timeout kills nothing', async () => {
    const { bash, read, sh } = await startSession(agt);
    sh('mkfifo pipe');
    expect(await bash('echo first; cat pipe', { timeout: 0.1 })).toMatch(RUNNING);
    await expect.poll(() => bash('echo no')).toMatch(/^Error: cat is in the foreground/);
    sh('echo second >pipe');
    expect(await read({ timeout: 60 })).toMatch(/^(first\n)?second\n\[exit code 0\]$/);
    expect(statusOf(await read({ timeout: 60 }))).toBe('[idle]');
  });

  test('a subshell is named by the program that it runs', async () => {
    const { bash, type } = await startSession(agt);
    expect(await bash('line=$(head -1; :)')).toBe('[waiting for input: head]');
    await type('\n');
    expect(await bash('(cat; :)')).toBe('[waiting for input: cat]');
    expect(await bash(':')).toMatch(/^Error: cat is in the foreground/);
  });

  test.skipIf(ENGINE)('a flood is cut to head and tail, and saved whole', async () => {
    const { bash, id } = await startSession(agt);
    const result = await bash('seq 200000');
    expect(result.length).toBeLessThanOrEqual(16_000);
    expect(result).toMatch(/^1\n2\n.*characters left out.*\n199999\n200000\n\[exit code 0\]$/s);
    const [file] = /\/\S+\.txt/.exec(result);
    expect(readFileSync(file, 'utf8')).toBe(agt.sh('seq 200000', { maxBuffer: 1e7 }));
    await agt.ok(['rm', '--force', id]);
    expect(existsSync(file)).toBe(false);
  });

  test('a question is noticed and answered', async () => {
    const { bash, type } = await startSession(agt);
    expect(await bash('read -p \'Colour? \' c; echo "<$c>"')).toBe('Colour?\n[waiting for input: bash]');
    expect(await type('red\n')).toBe(ok('Colour? red\n<red>'));
  });

  test('Ctrl+C ends the whole script, and unread keys never run', async () => {
    const { bash, type, read, sh } = await startSession(agt);
    expect(await bash('cat\necho not-reached')).toMatch(WAITING);
    expect(await type('\\u0003')).toMatch(/^(\^C\n)?\[exit code 130\]$/);
    await bash(UNTIL_GO, { timeout: 0.1 });
    await type('touch stray\ntouch half', { timeout: 0.1 });
    sh('touch go');
    await read({ timeout: 60 });
    expect(await bash('ls')).toBe(ok('go'));
  });

  test('keys for a command that has ended are not typed', async () => {
    const { bash, type, info, sh } = await startSession(agt);
    await bash(`${UNTIL_GO}; echo bye`, { timeout: 0.1 });
    sh('touch go');
    await expect.poll(info).toMatchObject({ state: 'idle' });
    expect(await type('touch stray\n')).toMatch(/^bye\n.*not typed.*\n\[exit code 0\]$/);
    expect(await bash('ls')).toBe(ok('go'));
  });

  test('Ctrl+C right behind a command interrupts it', async () => {
    const { bash, type } = await startSession(agt);
    await bash('cat', { timeout: 0 });
    expect(statusOf(await type('\\u0003'))).toBe('[exit code 130]');
  });

  test('keys for a program that ended with its shell do not reach the next one', async () => {
    const { bash, type, read, info, sh } = await startSession(agt);
    await bash(`${UNTIL_GO}; exit 5`, { timeout: 0.1 });
    sh('touch go');
    await expect.poll(info).toMatchObject({ state: 'exited' });
    expect(await type('touch stray\n')).toMatch(/not typed.*\[exit code 5\]$/s);
    expect(statusOf(await read({}))).toBe('[idle]');
    expect(await bash('ls')).toBe(ok('go'));
  });

  test('keys at the prompt run, and a half-typed line is cleared', async () => {
    const { bash, type } = await startSession(agt);
    expect(await type('echo typed; (exit 3)\n')).toBe('typed\n[exit code 3]');
    expect(statusOf(await type('echo "never closed\nrm '))).toBe('[idle]');
    expect(await bash('echo own')).toBe(ok('own'));
  });

  test('a line too long for the tty is reported', async () => {
    const { bash, type } = await startSession(agt);
    await bash('head -1 | wc -c');
    expect(await type(`${'x'.repeat(5000)}\n`)).toMatch(/4096\n.*4,095.*\n\[exit code 0\]$/);
  });

  test.skipIf(ENGINE)('a server in a second terminal, closed with all that it started', async () => {
    const { bash, tool, read, file, directory } = await startSession(agt);
    await bash('mkdir sub; cd sub');
    expect(await tool('new_terminal', { name: 'web' })).toContain(`${directory}/sub`);
    const stubborn = `sh -c 'trap "" TERM HUP; echo $$ >>pids; exec sleep 999'`;
    const serve = `${stubborn} & setsid -f ${stubborn} <&- &>/dev/null; env -i setsid -f ${stubborn}; until [ "$(cat pids | wc -l)" = 3 ]; do :; done 2>&-; echo up; sleep 999`;
    await bash(serve, { terminal: 'web', timeout: 0 });
    expect(await read({ terminal: 'web', until: 'up' })).toMatch(/^up\n\[still running/);
    expect(await tool('get_terminal_status', {})).toMatch(
      /state: idle.*size: 120x40.*last exit code: 0.*web: running/s,
    );
    await tool('close_terminal', { terminal: 'web' });
    expect(file('sub/pids').trim().split('\n').map(Number).map(isAlive)).toEqual([false, false, false]);
    expect(await read({ terminal: 'web' })).toBe('Error: There is no terminal "web". Use one of: main.');
  });
});

describe('bash', () => {
  const agt = sharedAgt();

  test('bad calls are results', async () => {
    const { bash, tool } = await startSession(agt);
    expect(await tool('shell', {})).toMatch(/^Error: .*bash/);
    expect(await tool('bash', {})).toMatch(/^Error: .*command/);
    expect(await bash(`# ${'x'.repeat(1024 * 1024)}`)).toMatch(/^Error: .*over 1 MB/);
    expect(await bash('echo \0')).toMatch(/^Error: .*NUL/);
    expect(await tool('new_terminal', { name: '../up' })).toMatch(/^Error: "\.\.\/up" cannot be a name/);
    expect(await tool('new_terminal', { name: 'main' })).toMatch(/^Error: There is already/);
    expect(await bash('echo fine', { timeout: '5', terminal: null })).toBe(ok('fine'));
  });

  test('lines: 0 is the screen', async () => {
    const { bash, read } = await startSession(agt);
    await bash('echo shown');
    expect(await read({ lines: 0, until: '' })).toMatch(/\nshown\n.*\[idle\]$/s);
  });

  test('what was printed before a full-screen program is not lost', async () => {
    const { bash, type } = await startSession(agt);
    expect(await bash("echo before; printf '\\e[?1049hinside'; read; printf '\\e[?1049l'")).not.toContain('before');
    expect(await type('\n')).toBe(ok('before'));
  });

  test('the agent is told when a person closes the terminal under it', async () => {
    const { bash, info, id } = await startSession(agt);
    await bash(':');
    const result = bash('sleep 999');
    await expect.poll(info).toMatchObject({ foreground: 'sleep' });
    await agt.ok(['term', 'close', id]);
    expect(await result).toMatch(/\[A person closed the terminal\.\]\n\[exit code \d+\]$/);
  });

  test('the six tools take under 2,400 bytes of every request', async () => {
    const session = await startSession(agt);
    await session.bash(':');
    const specs = session.request.body.tools.filter((tool) => /bash|terminal/.test(tool.function.name));
    expect(specs).toHaveLength(6);
    expect(JSON.stringify(specs).length).toBeLessThan(2400);
  });

  test('a conversation has at most 32 terminals', async () => {
    const { tool } = await startSession(agt);
    for (let n = 2; n <= 32; n++) expect(await tool('new_terminal', { name: `t${n}` })).toMatch(/^Opened/);
    expect(await tool('new_terminal', { name: 't33' })).toMatch(/^Error: .*at most 32/);
  });

  test('the screen shows the real command, and no history is kept', async () => {
    const { bash, screen, read } = await startSession(agt);
    await bash('seq 100');
    await bash('echo one\necho two');
    await expect.poll(screen).toMatch(/100\nw\d+ [$#] echo one\necho two\none\ntwo\nw\d+ [$#]$/);
    expect(await read({ lines: 200 })).toMatch(/^w\d+ [$#] seq 100\n1\n2\n/);
    expect(await bash('history; ls -A ~')).toBe(ok());
  });

  test.skipIf(ENGINE)('past 8 MB, the head and the last 8 MB are kept', async () => {
    const { bash } = await startSession(agt);
    const result = await bash("seq -f '%099.0f' 120000");
    expect(result).toMatch(/^0+1\n.*about [\d,]+ characters left out\. The last 8 MB.*0120000\n\[exit code 0\]$/s);
    const saved = readFileSync(/\/\S+\.txt/.exec(result)[0], 'utf8');
    expect(saved.length / 1024 / 1024).toBeCloseTo(8, 0);
    expect(saved.endsWith('0120000\n')).toBe(true);
  });

  test.skipIf(ENGINE)('secrets are redacted in saved output, and where a result is cut', async () => {
    const secret = 'hush-0123456789-abcdefghij';
    const { bash } = await startSession(agt, { env: { SERVICE_TOKEN: secret } });
    const result = await bash('for i in {1..3000}; do printf %s "$SERVICE_TOKEN"; done');
    expect(result + readFileSync(/\/\S+\.txt/.exec(result)[0], 'utf8')).not.toMatch(/hush|ghij/);
  });

  test.skipIf(ENGINE || !which('bwrap'))('a failure of the sandbox that a pipe hides is explained', async () => {
    const { bash } = await startSession(agt, { mode: 'auto' });
    expect(await bash('touch /usr/agt-x 2>&1 | tail -1')).toMatch(/sandbox: false.*\[exit code 0\]$/s);
  });

  test('a program that prints and exits at once never loses its last line, nor its exit', async () => {
    const daemon = await agt.connect();
    for (let n = 0; n < 200; n++) {
      const terminal = `quick${n}`;
      await daemon.call('terminal.create', { name: terminal, command: ['echo', `last ${n}`], caller: agt.caller() });
      for (let frame = {}; !frame.exited; )
        frame = await daemon.call('terminal.frame', { terminal, since: frame.version });
      expect(await daemon.call('terminal.read', { terminal })).toEqual({ text: `last ${n}` });
      await expect(daemon.call('terminal.send', { terminal, input: 'x', caller: agt.caller() })).rejects.toThrow(
        /has exited/,
      );
      await daemon.call('terminal.input', { terminal, data: 'late', size: { cols: 9, rows: 9 } });
      await daemon.call('terminal.close', { terminal, caller: agt.caller() });
    }
  });
});
