import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdtempSync, rmSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { placeholder } from '../../daemon/core/redact.ts';
import { useAgt } from '../support/agt.ts';
import { bash, call, steps } from '../support/model.ts';
import { which } from '../support/process.ts';
import { NOBODY } from '../support/readable-copy.ts';
import { attempts, GIT_INIT, hasBubblewrap, inAuto, succeeded } from './support.ts';

/** A directory that the sandbox sees, unlike those in /tmp. */
function useVisibleDirectory() {
  const directory = mkdtempSync('/var/tmp/agt-test-');
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

describe.skipIf(!hasBubblewrap)('with bubblewrap', () => {
  test.skipIf(process.getuid() !== 0)("as root, the sandbox starts beside another user's private socket", async () => {
    const theirs = useVisibleDirectory();
    chownSync(theirs, NOBODY, NOBODY);
    const listen = `net.createServer().listen('${theirs}/socket', () => console.log())`;
    const server = spawn(process.execPath, ['-e', listen], { uid: NOBODY, gid: NOBODY, cwd: '/' });
    onTestFinished(() => void server.kill());
    await once(server.stdout, 'data');
    const { results } = await inAuto(await useAgt(), [attempts({ runs: 'true', sees: `ls ${theirs}` })]);
    expect(succeeded(results[0])).toEqual(['runs']);
  });

  test('a run whose sandbox cannot start fails, and asks the model nothing more', async () => {
    const failing = `#!/bin/sh\ncase "$*" in *--chdir*) echo 'bwrap: No room for mounts' >&2; exit 1; esac\nexec ${which('bwrap')} "$@"\n`;
    const agt = await useAgt({ script: steps(bash('touch made')), files: { '../bin/bwrap': failing } });
    agt.sh('chmod +x ../bin/bwrap');
    const { code, stderr } = await agt.run(['run', '--mode', 'auto', 'go']);
    expect(code).toBe(1);
    expect(stderr).toContain('The sandbox cannot start: bwrap: No room for mounts');
    expect(await agt.json(['ls'])).toMatchObject([{ status: 'failed' }]);
    expect(agt.model.requests).toHaveLength(1);
  });

  test('credentials stay hidden when they are made or replaced while a job keeps the shell', async () => {
    const HOME = useVisibleDirectory();
    const agt = await useAgt({ env: { HOME } });
    agt.sh('cd; echo old > .npmrc; echo notes > notes; ln -s notes link');
    const reads = attempts({
      npm: 'grep -q . ~/.npmrc',
      aws: 'grep -q . ~/.aws/credentials',
      link: 'grep -q . ~/link',
    });
    const meanwhile = () => {
      agt.sh('cd; echo new > draft; mv draft .npmrc; mkdir .aws; echo key > .aws/credentials');
      return bash(reads);
    };
    const { results } = await inAuto(agt, ['sleep 600 &', meanwhile]);
    expect(succeeded(results[1])).toEqual(['link']);
  });

  test('what is new in the home directory is seen, at the cost of no server', async () => {
    const agt = await useAgt({ env: { HOME: useVisibleDirectory() } });
    const after = (command, next) => () => {
      agt.sh(command);
      return bash(next);
    };
    const { results, entries } = await inAuto(agt, [
      'true',
      after('mkdir ~/.tools; echo new > ~/.tools/a', 'cat ~/.tools/a; setsid -f sleep 600'),
      after('touch ~/notes', 'until pgrep -c sleep; do :; done | tail -1'),
    ]);
    expect(results.slice(1)).toEqual(['new\n[exit code 0]', '1\n[exit code 0]']);
    expect(JSON.stringify(entries)).toContain('it keeps its old sandbox');
  });

  test('the model is told of a stash that failed in silence, and cannot type the placeholder', async () => {
    const agt = await useAgt({ files: { a: '1' } });
    agt.sh(`${GIT_INIT}; git add a; git config user.name t; git config user.email t@example.com`);
    const { results } = await inAuto(agt, [
      'git stash | tail -1',
      'cp -r . /tmp/c && cd /tmp/c && git stash',
      call('write_terminal', { input: `echo ${placeholder} > a\n` }),
    ]);
    expect(results.map((text) => /nothing was stashed|read-only/.test(text))).toEqual([true, false, false]);
    expect(results[2]).toContain('stands for a secret');
  });

  test('with the home directory as the workspace, what a login runs can be neither changed nor made', async () => {
    const agt = await useAgt({ files: { '../home/.bashrc': '', '../home/bin/tool': '', '../home/work/a': '' } });
    const writes = attempts({
      rc: 'echo >> .bashrc',
      profile: 'touch .bash_profile',
      bin: 'touch bin/ls',
      work: 'touch work/b',
    });
    const files = ['.zshenv', 'notes.txt'].map((path) => call('write_file', { path, content: 'x' }));
    const { results } = await inAuto(agt, [writes, ...files, 'cat notes.txt'], [], { cwd: agt.home });
    expect(succeeded(results[0])).toEqual(['work']);
    expect(results.slice(1).map((text) => text.includes('guards you'))).toEqual([true, false, false]);
    expect(results[3]).toBe('x\n[exit code 0]');
  });
});
