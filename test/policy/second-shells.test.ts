import { expect, test } from 'vitest';
import { scriptsHandedOn } from '../../daemon/policy/rules/match.ts';
import { linesTyped } from '../../daemon/shell/line-editor.ts';
import { bash } from '../support/model.ts';
import { guards, refuses, type } from './typing.ts';

test.each([
  ['rx\x7fm -rf a\r', ['rm -rf a', '']],
  ['-rf a\x01rm \x05b', ['rm -rf ab']],
  ['ls\x15rm\x1b[D\x1b[Dx\x1b[3~', ['xm']],
  ['echo one two\x17\x17three\rno\x03yes', ['echo three', 'yes']],
  ['a rm\x17\x01\x19 \x1bd\x1b[200~-rf\x1b[201~', ['rm -rf ']],
  ['é😀\x7f\x7fls', ['ls']],
])('the keys %j make the lines %j', (keys, lines) => expect(linesTyped(keys)).toEqual(lines));

test.each(Object.keys(guards))(
  '%s holds at the prompt of a second shell, and for what is piped to one',
  async (guard) => {
    const results = await refuses(guards[guard], [
      [bash("echo 'rm -rf pkg' | sh")],
      [bash("tmux send-keys -t w:0 'rm -rf' Space pkg Enter")],
      [bash('sh <<END\nrm -rf pkg\nEND')],
      [bash("bash -lc 'rm -rf pkg'")],
      bash('bash --norc'),
      [type('rm -rf pkg\n')],
      [type('rx\x7fm -rf pkg\n')],
      type('rm -'),
      type('r'),
      [type('f pkg\n')],
      type('\x15echo rm -rf pkg\n'),
      [type('\x1b[A\x01\x1bd\n')],
      type('\x1b[A\x01\x1bd\x04'),
      [type('\n')],
      type('\x03'),
      type('echo $((6 * 7))\n'),
    ]);
    expect(results.at(-1)).toContain('42');
  },
);

test('a hook is shown only what surely goes to a shell', async () => {
  expect(await scriptsHandedOn('echo Building; timeout 9 grep -c x log; bash build.sh')).toEqual([]);
  expect(await scriptsHandedOn("printf '%s\\n' 'make a' | sudo sh; ssh -p 2 box 'make b'")).toEqual([
    'make b',
    'make a',
  ]);
});

test('keys for another program are its own, but not those that it leaves for the shell', async () => {
  await refuses(guards['a deny rule'], [
    bash('node -i'),
    type('rm -rf\n'),
    [type('.exit\nrm -rf pkg\n')],
    bash('sleep 60', { terminal: 'other', timeout: 0.1 }),
    [type('rm -rf pkg\n', { terminal: 'other' })],
  ]);
});
