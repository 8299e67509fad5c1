import type { Core } from '../core/core.ts';
import type { Machines } from '../machines/machines.ts';
import type { McpServers } from '../mcp/servers.ts';
import type { Models } from '../models/models.ts';
import type { Hosts } from '../policy/hosts.ts';
import type { Policy } from '../policy/policy.ts';
import type { Requests } from '../policy/requests.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Terminals } from '../terminals/terminals.ts';
import type { Tool } from '../tools/tool.ts';
import type { Workspaces } from '../workspaces/workspaces.ts';
import type { Exchanges } from './exchanges.ts';

/** The parts of the daemon that runs work with. */
export interface RunServices extends Core {
  models: Models;
  policy: Policy;
  requests: Requests;
  hosts: Hosts;
  sandbox: Sandbox;
  machines: Machines;
  terminals: Terminals;
  workspaces: Workspaces;
  mcp: McpServers;
  exchanges: Exchanges;
  /** The built-in tools. */
  tools: Tool[];
}
