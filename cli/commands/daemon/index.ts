import { defineCommand } from '../../command.ts';
import { install } from '../system/install.ts';
import { restart, run, start, stop } from './lifecycle.ts';
import { relay } from './relay.ts';
import { status } from './status.ts';

export const daemon = defineCommand({
  usage: 'daemon',
  summary: 'Control the daemon',
  examples: [['agt daemon restart', 'switch to a newer build; runs carry on']],
  subcommands: [start, stop, restart, status, run, install, relay],
});
