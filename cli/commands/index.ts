import type { Command } from '../command.ts';
import { conversationCommands } from './conversations/index.ts';
import { daemon } from './daemon/index.ts';
import { demo } from './demo.ts';
import { modelCommands } from './models/index.ts';
import { requestCommands } from './requests/index.ts';
import { systemCommands } from './system/index.ts';
import { terminalCommands } from './terminals/index.ts';
import { viewCommands } from './view/index.ts';
import { workspaceCommands } from './workspaces/index.ts';

/** In the order of `agt --help`. */
export const commands: Command[] = [
  ...viewCommands,
  ...conversationCommands,
  ...requestCommands,
  ...workspaceCommands,
  ...terminalCommands,
  ...modelCommands,
  daemon,
  demo,
  ...systemCommands,
];
