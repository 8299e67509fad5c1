import { inspect } from './inspect.ts';
import { log } from './log.ts';
import { ls } from './ls.ts';
import { rename } from './rename.ts';
import { resume } from './resume.ts';
import { rm } from './rm.ts';
import { run } from './run.ts';
import { search } from './search.ts';
import { send } from './send.ts';
import { stop } from './stop.ts';
import { wait } from './wait.ts';

export const conversationCommands = [run, send, ls, log, wait, stop, resume, rename, rm, inspect, search];
