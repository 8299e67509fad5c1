import { test } from 'vitest';
import { bash } from '../support/model.ts';
import { isInstalled } from './project.ts';
import { guards, refuses, type } from './typing.ts';

test.for(['dash', 'zsh -f', 'fish -N', 'script -q /dev/null', 'tmux -S ./socket new sh'])(
  'a deny rule holds inside %s',
  async (command, { skip }) => {
    if (!isInstalled(command.split(' ')[0])) skip();
    await refuses(guards['a deny rule'], [
      bash(command, { timeout: 1 }),
      type('rm -'),
      [type('rf pkg\n')],
      type('\x15exit\n'),
    ]);
  },
);
