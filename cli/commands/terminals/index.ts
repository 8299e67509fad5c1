import type { Command } from '../../command.ts';
import { close } from './close.ts';
import { ls } from './ls.ts';
import { create } from './new.ts';
import { read } from './read.ts';
import { send } from './send.ts';

export const term: Command = {
  usage: 'term',
  summary: 'Open, list, read, type into and close terminals',
  examples: [['agt term new work', 'a shell that outlives this window']],
  subcommands: [create, ls, read, send, close],
};
