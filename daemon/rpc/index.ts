import type { Server } from 'node:net';
import { JSONRPCErrorCode } from 'json-rpc-2.0';
import { AgtError } from '../../base/errors.ts';
import { type DaemonApi, type Method, methods } from '../../protocol/methods/index.ts';
import { explainStorageError } from '../../storage/database.ts';
import { type Connection, type Handlers, rpcServer } from '../../system/rpc-server.ts';
import { loadConfig } from '../config/load.ts';
import type { Services } from '../services.ts';
import { conversationHandlers } from './conversations.ts';
import { daemonHandlers } from './daemon.ts';
import { doctorHandlers } from './doctor.ts';
import { mcpHandlers } from './mcp.ts';
import { mcpLoginHandlers } from './mcp-logins.ts';
import { modelHandlers } from './models.ts';
import { portHandlers } from './ports.ts';
import { requestHandlers } from './requests.ts';
import { setupHandlers } from './setup.ts';
import { terminalHandlers } from './terminals.ts';
import { Watchers } from './watchers.ts';
import { workspaceHandlers } from './workspaces.ts';

type AnyHandler = (params: unknown, connection: Connection<DaemonApi>) => unknown;

export function createRpcServer(services: Services, exit: () => void): Server {
  const watchers = new Watchers(services);
  const handlers: Handlers<DaemonApi> = {
    ...conversationHandlers(services, watchers),
    ...requestHandlers(services),
    ...terminalHandlers(services),
    ...workspaceHandlers(services),
    ...modelHandlers(services),
    'machine.list': () => services.machines.list(loadConfig(services.paths)),
    ...portHandlers(services),
    ...setupHandlers(services),
    ...mcpHandlers(services),
    ...mcpLoginHandlers(services),
    ...doctorHandlers(services),
    ...daemonHandlers(services, watchers, exit),
  };
  const guarded = Object.entries(handlers).map(([name, handler]) => [
    name,
    guard(name as Method, handler as AnyHandler),
  ]);
  return rpcServer<DaemonApi>(Object.fromEntries(guarded), services.log);
}

/** Checks the parameters against the table, and puts a database's failure in words. */
function guard(name: Method, handler: AnyHandler): AnyHandler {
  return async (params, connection) => {
    const checked = methods[name].params.safeParse(params);
    if (!checked.success) {
      const problems = checked.error.issues.slice(0, 3).map(({ path, message, code }) => {
        const field = path.join('.') || 'params';
        return code === 'custom' ? `The ${field} ${message}.` : `${field}: ${message}.`;
      });
      throw new AgtError(problems.join(' ').slice(0, 500), JSONRPCErrorCode.InvalidParams);
    }
    try {
      return await handler(checked.data, connection);
    } catch (error) {
      const explained = explainStorageError(error);
      throw explained ? new AgtError(explained) : error;
    }
  };
}
