import type { CommandGroup } from '../command.ts';
import { inspect } from './conversations/inspect.ts';
import { log } from './conversations/log.ts';
import { ls } from './conversations/ls.ts';
import { rename } from './conversations/rename.ts';
import { resume } from './conversations/resume.ts';
import { rm } from './conversations/rm.ts';
import { run } from './conversations/run.ts';
import { search } from './conversations/search.ts';
import { send } from './conversations/send.ts';
import { stop } from './conversations/stop.ts';
import { wait } from './conversations/wait.ts';
import { daemon } from './daemon/index.ts';
import { demo } from './demo.ts';
import { login } from './models/login.ts';
import { logout } from './models/logout.ts';
import { models } from './models/models.ts';
import { answer } from './requests/answer.ts';
import { approve } from './requests/approve.ts';
import { deny } from './requests/deny.ts';
import { pending } from './requests/pending.ts';
import { rules } from './requests/rules.ts';
import { acp } from './system/acp.ts';
import { completion } from './system/completion.ts';
import { context } from './system/context.ts';
import { doctor } from './system/doctor.ts';
import { machines } from './system/machines.ts';
import { mcp } from './system/mcp.ts';
import { trust } from './system/trust.ts';
import { forward } from './terminals/forward.ts';
import { term } from './terminals/index.ts';
import { attach } from './view/attach.ts';
import { home } from './view/home.ts';
import { start } from './view/start.ts';
import { compare } from './workspaces/compare.ts';
import { diff } from './workspaces/diff.ts';
import { fork } from './workspaces/fork.ts';
import { pick } from './workspaces/pick.ts';
import { race } from './workspaces/race.ts';
import { recall } from './workspaces/recall.ts';
import { rewind } from './workspaces/rewind.ts';
import { redo, undo } from './workspaces/undo.ts';

/** In the order of `agt --help`. */
export const groups: CommandGroup[] = [
  { title: 'Every day', commands: [start, run, home, attach, send, ls, diff, undo] },
  { title: 'Requests', commands: [pending, approve, deny, answer, rules] },
  { title: 'Races, and going back', commands: [race, fork, compare, pick, rewind, redo, recall] },
  { title: 'Conversations', commands: [stop, resume, wait, log, search, inspect, rename, rm] },
  { title: 'Terminals', commands: [term, forward] },
  { title: 'Set-up', commands: [login, logout, models, machines, context, trust, doctor, demo, completion] },
  { title: 'Servers', commands: [daemon, acp, mcp] },
];

export const commands = groups.flatMap((group) => group.commands);
