import type { Command } from '../../command.ts';
import { compare } from './compare.ts';
import { diff } from './diff.ts';
import { fork } from './fork.ts';
import { pick } from './pick.ts';
import { race } from './race.ts';
import { recall } from './recall.ts';
import { rewind } from './rewind.ts';
import { redo, undo } from './undo.ts';

export const workspaceCommands: Command[] = [fork, race, compare, pick, diff, undo, rewind, redo, recall];
