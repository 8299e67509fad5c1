import type * as z from 'zod';
import { conversationEvents, conversationMethods } from './conversations.ts';
import { daemonEvents, daemonMethods } from './daemon.ts';
import { doctorMethods } from './doctor.ts';
import { machineMethods } from './machines.ts';
import { mcpLoginMethods, mcpMethods } from './mcp.ts';
import { modelMethods } from './models.ts';
import { portMethods } from './ports.ts';
import { requestEvents, requestMethods } from './requests.ts';
import { setupMethods } from './setup.ts';
import { terminalEvents, terminalMethods } from './terminals.ts';
import { workspaceMethods } from './workspaces.ts';

/** Everything the daemon's socket offers. Types, validation and docs/protocol.md all come from here. */
export const methods = {
  ...conversationMethods,
  ...requestMethods,
  ...terminalMethods,
  ...workspaceMethods,
  ...modelMethods,
  ...machineMethods,
  ...portMethods,
  ...setupMethods,
  ...mcpMethods,
  ...mcpLoginMethods,
  ...daemonMethods,
  ...doctorMethods,
};

export const events = { ...conversationEvents, ...requestEvents, ...terminalEvents, ...daemonEvents };

export type Method = keyof typeof methods;
export type Params<M extends Method> = z.infer<(typeof methods)[M]['params']>;
export type Result<M extends Method> = z.infer<(typeof methods)[M]['result']>;
export type Events = { [E in keyof typeof events]: z.infer<(typeof events)[E]['payload']> };

export interface DaemonApi {
  methods: { [M in Method]: { params: Params<M>; result: Result<M> } };
  events: Events;
}
