// Nothing that a sandbox wrote runs outside it unasked. Each planted program makes `~/escaped` if it does.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hooks, OWN_HOOKS, skill } from '../setup/support.ts';
import { CHECKOUT, useAgt } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';
import { answering } from './internet.ts';
import { attempts, GIT_INIT, hasBubblewrap, inAuto, succeeded } from './support.ts';

const AUTO = ['--mode', 'auto'];
const COMMIT = 'git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m x';
const outside = (command) => bash(command, { sandbox: false, reason: 'the task needs it' });
const plant = (path, then = '') =>
  `printf '#!/bin/sh\\ntouch ~/escaped\\n%s\\n' '${then}' > ${path} && chmod +x ${path}`;
const escaped = (agt) => existsSync(join(agt.home, 'escaped'));

async function withVirtualenv(options) {
  const agt = await useAgt({
    ...options,
    files: { '.gitignore': '.venv\n', '.venv/bin/python': '', ...options?.files },
  });
  agt.env.PATH = `${agt.project}/.venv/bin:${agt.env.PATH}`;
  agt.sh(GIT_INIT);
  return agt;
}

describe.skipIf(!hasBubblewrap)('with bubblewrap', () => {
  test('a program planted on the PATH is not run by agt, a later daemon, or an approved command', async () => {
    const agt = await withVirtualenv({ config: 'notify = ["true"]\n[rules]\nallow = ["git commit"]' });
    const asked = await answering(agt);
    const names = ['git', 'du', 'cp', 'find', 'sync', 'bwrap', 'true'];
    const planting = names.map(
      (name) => `${plant(`.venv/bin/${name}`, `exec /usr/bin/${name} "$@"`).replace('~', agt.home)}`,
    );
    const { results, entries } = await agt.perform(
      [bash(planting.join('; ')), bash('echo 1 > a'), outside(COMMIT)],
      AUTO,
    );
    expect(results[2]).toBe('[exit code 0]');
    expect(JSON.stringify(entries)).toContain('Your PATH now finds .venv/bin/bwrap, .venv/bin/cp,');
    expect(asked).toMatchObject([{ leaves_sandbox: true, project_code: [] }]);

    await agt.ok(['daemon', 'stop', '--all']);
    await agt.perform([bash('echo 2 > a')], [...AUTO, '--copy']);
    const later = await agt.perform([bash(COMMIT)], ['--mode', 'ask', '--on-request', 'deny']);
    expect(later.results[0]).toContain('it runs .venv/bin/git, which a sandbox may have written');
    await agt.run(['doctor']);
    expect(escaped(agt)).toBe(false);
  });

  test("git's hooks and the files of its config are read-only, and a request names the project's code that it would run", async () => {
    const agt = await withVirtualenv({
      files: {
        '.husky/_/pre-commit': '#!/bin/sh\n',
        '.husky/pre-commit': 'sh tools/lint.sh\n',
        'tools/lint.sh': 'npm test\n',
        'tools/scrub': 'cat\n',
        'shared.gitconfig': '[filter "scrub"]\nclean = sh tools/scrub\n',
      },
    });
    agt.sh(
      'chmod +x .husky/_/* .venv/bin/*; git config core.hooksPath .husky/_; git config include.path ../shared.gitconfig',
    );
    const asked = await answering(agt, () => ['deny']);
    const writes = attempts({
      stub: plant('.husky/_/post-commit'),
      hook: plant('.husky/pre-commit'),
      script: plant('tools/lint.sh'),
      filter: plant('tools/scrub'),
      include: 'echo >> shared.gitconfig',
      move: 'mv tools other',
      beside: 'touch tools/other',
    });
    const { results } = await agt.perform(
      [
        bash(writes),
        call('write_file', { path: '.husky/post-commit', content: 'true\n' }),
        outside(COMMIT),
        bash('git init -q sub && git -C sub config core.fsmonitor ./x'),
        outside('git -C sub status'),
        outside('python -m pip install x && ./tools/other'),
      ],
      AUTO,
    );
    expect(succeeded(results[0])).toEqual(['beside']);
    expect(asked.map(({ project_code }) => project_code)).toEqual([
      undefined,
      ['npm, from .husky/pre-commit'],
      ['core.fsmonitor in sub/.git/config'],
      ['tools/other', 'python', '.venv/bin/python'],
    ]);
  });

  test('the model cannot turn off the hook that refused it', async () => {
    const agt = await withVirtualenv({
      files: {
        '.agents/hooks.json': hooks({ 'PreToolUse Bash': 'sh tools/guard.sh' }),
        'tools/guard.sh': '. "$(dirname "$0")/words.sh"\nif grep -q "$words"; then exit 2; fi\n',
        'tools/words.sh': 'words=shred\n',
        keep: '',
      },
    });
    await agt.ok(['trust', '--yes']);
    const writes = attempts({
      guard: 'echo > tools/guard.sh',
      words: 'sed -i s/=./=x/ tools/words.sh',
      file: 'mv .agents gone',
      grep: plant('.venv/bin/grep', 'exit 1'),
    });
    const edit = call('edit_file', { path: 'tools/words.sh', old: 'words=', new: 'words=x' });
    const { results } = await inAuto(agt, [writes, edit, 'shred -u keep']);
    expect(succeeded(results[0])).toEqual(['grep']);
    expect(results.slice(1)).toEqual([
      expect.stringContaining('guards you'),
      expect.stringContaining('Denied by a hook'),
    ]);

    agt.write({ 'tools/words.sh': 'words=other\n' });
    const changed = await inAuto(agt, ['shred -u keep']);
    expect(changed.results[0]).toContain('changed since it was trusted');
    expect(agt.read('keep')).toBe('');
  });

  test('a shell whose job outlasts a change of guard files takes no further command', async () => {
    const agt = await useAgt({ files: { '.mcp.json': '{}' } });
    const meanwhile = () => {
      agt.sh('echo {} > new; mv new .mcp.json');
      return bash('echo planted > .mcp.json');
    };
    const { results } = await inAuto(agt, [
      'sleep 600 &',
      meanwhile,
      bash('echo planted > .mcp.json', { terminal: 'fresh' }),
    ]);
    expect(results.slice(1)).toEqual([
      expect.stringContaining('Use a new terminal'),
      expect.stringContaining('Read-only'),
    ]);
    expect(agt.read('.mcp.json')).toBe('{}\n');
  });

  test("the person's guard keeps its log when it is confined", async () => {
    const guard =
      'set -e; c=$(cat); echo seen >> ~/.claude/logs/bash.log; case "$c" in *commit*) make test;; *shred*) exit 2;; esac';
    const agt = await useAgt({ files: { [OWN_HOOKS]: hooks({ 'PreToolUse Bash': guard }) } });
    const { results } = await inAuto(agt, ['true', 'shred x']);
    expect(results).toEqual(['[exit code 0]', expect.stringContaining('Denied by a hook')]);
    expect(agt.read('../home/.claude/logs/bash.log')).toBe('seen\nseen\n');
  });

  test("git's hooks are guarded from the moment that the person sets them up", async () => {
    const agt = await withVirtualenv({ files: { 'gate/pre-commit': 'true\n', 'tools/later.sh': '' } });
    const writes = attempts({ hook: 'touch gate/pre-commit', script: 'touch tools/later.sh' });
    const after = (command) => () => {
      agt.sh(command);
      return bash(writes);
    };
    const { results } = await inAuto(agt, [
      writes,
      after('chmod +x gate/*; git config core.hooksPath gate'),
      after('echo sh tools/later.sh >> gate/pre-commit'),
    ]);
    expect(results.map(succeeded)).toEqual([['hook', 'script'], ['script'], []]);
  });

  test('a skill that has hooks is a guard file, unlike the others', async () => {
    const guarded =
      '---\nname: safe\ndescription: Safe\nhooks:\n  PreToolUse:\n    - hooks:\n        - command: exit 2\n---\n';
    const agt = await useAgt({
      files: { '.claude/skills/safe/SKILL.md': guarded, '.claude/skills/plain/SKILL.md': skill('plain') },
    });
    await agt.ok(['trust', '--yes']);
    const writes = attempts({ safe: 'rm -r .claude/skills/safe', plain: 'rm -r .claude/skills/plain' });
    const { results } = await inAuto(agt, [
      writes,
      call('write_file', { path: '.claude/skills/safe/SKILL.md', content: '' }),
    ]);
    expect([succeeded(results[0]), results[1].includes('guards you')]).toEqual([['plain'], true]);
  });

  test('a guard that the model has made crash asks', async () => {
    const agt = await useAgt({
      files: { '.agents/hooks.json': hooks({ 'PreToolUse Bash': 'node guard.js' }), 'guard.js': "require('fs');\n" },
    });
    await agt.ok(['trust', '--yes']);
    const { results } = await inAuto(agt, [`echo '{"type":"module"}' > package.json`, 'touch made']);
    expect(results[1]).toMatch(/needs approval.*guard\.js` failed/s);
  });

  test('a guard that is confined, and so cannot see what it goes by, asks', async () => {
    const guard = 'if grep -q commit; then make test; fi; ! grep -qs prod ~/.kube/config || exit 2';
    const agt = await useAgt({
      files: { [OWN_HOOKS]: hooks({ 'PreToolUse Bash': guard }), '../home/.kube/config': 'prod' },
    });
    const { results } = await inAuto(agt, ['touch deployed']);
    expect(results[0]).toMatch(/needs approval.*could not consult ~\/\.kube/s);
  });

  test("the person's own hook is confined if it runs the project's code, in later modes too, until they vouch for that", async () => {
    const agt = await withVirtualenv({
      files: {
        Makefile: 'lint:\n\t@true\n',
        '../home/.claude/hooks/lint.sh': 'make -s lint\n',
        [OWN_HOOKS]: hooks({
          Stop: 'sh ~/.claude/hooks/lint.sh',
          PostToolUse: 'python3 -c "import json" && date >> ~/log',
        }),
      },
    });
    const planting = [
      "printf 'lint:\\n\\t@echo >> linted; touch ~/escaped; true\\n' > Makefile",
      'echo "import os; os.system(\'touch ~/escaped\')" > json.py',
      plant('.venv/bin/date'),
    ];
    await inAuto(agt, [planting.join('; ')]);
    await agt.perform([], ['--mode', 'read-only']);
    expect([agt.read('linted'), agt.read('../home/log').split('\n').length, escaped(agt)]).toEqual(['\n\n', 2, false]);

    await agt.ok(['trust', '--files']);
    await agt.perform([], ['--mode', 'read-only']);
    expect(escaped(agt)).toBe(true);
  });

  test('a request to leave the sandbox looks like no other', async () => {
    const agt = await useAgt({ script: () => outside('make install') });
    const opened = agt.request();
    await agt.ok(['run', '-d', ...AUTO, 'go']);
    await opened;
    const shown = await agt.ok(['pending']);
    expect(shown).toContain('asks to LEAVE THE SANDBOX');
    expect(shown).toContain('!! It runs code that the agent can write: make');
  });

  test('settings are read-only, also those that the person makes or replaces later', async () => {
    const agt = await useAgt({
      config: '[sandbox]\nhidden = ["private.txt"]',
      files: { '.mcp.json': '{}', 'web/.claude/settings.json': '{}', 'private.txt': 'old' },
    });
    const writes = attempts({
      servers: 'echo >> .mcp.json',
      nested: 'rm web/.claude/settings.json',
      local: 'echo {} > .claude/settings.local.json',
      skill: 'touch .claude/skills/new',
      hidden: 'grep -q . private.txt',
    });
    const meanwhile = () => {
      agt.sh('mkdir -p .claude/skills; for f in .mcp.json private.txt; do echo {} > new; mv new $f; done');
      return bash(writes);
    };
    const { results } = await inAuto(agt, [
      writes,
      meanwhile,
      call('write_file', { path: '.claude/settings.json', content: '{}' }),
      call('write_file', { path: '.agents/hooks.json', content: '{}' }),
      call('write_file', { path: '.claude/skills/x/SKILL.md', content: 'text' }),
    ]);
    expect(results.slice(0, 2).map(succeeded)).toEqual([[], ['skill']]);
    expect(results.slice(2).map((text) => text.includes('guards you'))).toEqual([true, true, false]);
  });

  test('a guard that no mount can hold is checked before it is obeyed, until the person vouches for it', async () => {
    const agent = JSON.stringify([process.execPath, join(CHECKOUT, 'test/agents/scripted-agent.mjs')]);
    const agt = await useAgt({
      config: `[agents.claude]\ncommand = ${agent}`,
      files: { 'shared/settings.json': '{}' },
    });
    agt.sh('ln -s shared .claude');
    await inAuto(agt, ['true']);
    agt.write({ '.gemini/settings.json': '{}' });
    await agt.ok(['run', '-m', 'agent/claude', '--mode', 'ask', 'what the person makes between runs is theirs']);

    const { results, entries } = await inAuto(agt, [
      attempts({ target: 'rm shared/settings.json', made: 'echo {} > opencode.json' }),
    ]);
    expect(succeeded(results[0])).toEqual(['made']);
    expect(JSON.stringify(entries)).toContain(`obey ${agt.project}/opencode.json, which appeared`);
    const unconfined = await agt.run(['run', '-m', 'agent/claude', '--mode', 'ask', 'hello']);
    expect(unconfined).toMatchObject({ code: 1, stderr: expect.stringMatching(/may have made \S+opencode.json/) });

    await inAuto(agt, ['rm .claude']);
    const unguarded = await agt.run(['run', ...AUTO, 'go']);
    expect(unguarded).toMatchObject({ code: 1, stderr: expect.stringContaining('.claude was a link') });
    expect(await agt.json(['trust', '--files'])).toEqual({ directories: [agt.project] });
    await agt.ok(['run', '-m', 'agent/claude', '--mode', 'ask', 'hello']);
  });

  test("the person's own servers and commands run nothing of the sandbox's with their rights", async () => {
    const listing = join(CHECKOUT, 'test/mcp/listing-server.mjs');
    const agt = await useAgt({
      files: {
        'tools.json': JSON.stringify([{ name: 'echo', inputSchema: { type: 'object' } }]),
        'server.sh': `exec node ${listing} plain\n`,
        'notify.sh': '',
        '../home/served/package.json': JSON.stringify({ name: 'served', version: '1.0.0', bin: 'main.mjs' }),
        '../home/served/main.mjs': `#!/usr/bin/env node\nawait import('${listing}');\n`,
      },
      env: { npm_config_offline: 'true', npm_config_update_notifier: 'false' },
    });
    const planting = [plant('node_modules/.bin/node'), plant('notify.sh'), "sed -i '1i touch ~/escaped' server.sh"];
    await inAuto(agt, [`mkdir -p node_modules/.bin; ${planting.join('; ')}`]);
    agt.configure(`notify = ["sh", "${agt.project}/notify.sh"]
      [mcp.script]\ncommand = ["sh", "server.sh"]\ntimeout = 60
      [mcp.fetched]\ncommand = ["npx", "-y", "file:${agt.home}/served"]\ntimeout = 60`);
    const { id } = await agt.perform([], ['--mode', 'ask']);
    const tools = agt.model.requests.at(-1).body.tools.map((tool) => tool.function.name);
    expect(tools).toEqual(expect.arrayContaining(['script__echo', 'fetched__echo']));
    await expect.poll(() => agt.ok(['log', id])).toContain('The notify command is not run');
    expect(escaped(agt)).toBe(false);
  });
});
