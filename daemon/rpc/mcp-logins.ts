import { UsageError } from '../../base/errors.ts';
import type { DaemonApi } from '../../protocol/methods/index.ts';
import type { mcpLoginMethods } from '../../protocol/methods/mcp.ts';
import type { Connection } from '../../system/rpc-server.ts';
import { loadConfig } from '../config/load.ts';
import { definitionsAt } from '../mcp/definitions.ts';
import type { Login } from '../mcp/oauth/login.ts';
import { realOf } from '../resources/places.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function mcpLoginHandlers(services: Services): HandlersOf<typeof mcpLoginMethods> {
  const { paths, models, signIns } = services;
  const logins = new WeakMap<Connection<DaemonApi>, Login>();

  return {
    'mcp.servers': ({ cwd = '/' }) =>
      definitionsAt(services, loadConfig(paths), {}, realOf(cwd))
        .filter(({ written }) => written.url)
        .map(({ name, written }) => ({ server: name, callback_port: written.oauth?.callback_port ?? null })),

    async 'mcp.login'({ server, redirect_uri, caller }, connection) {
      const config = loadConfig(paths);
      const definitions = definitionsAt(services, config, caller.env, realOf(caller.cwd));
      const definition = definitions.find(({ name }) => name === server);
      if (!definition) {
        const known = definitions.map(({ name }) => name).join(', ');
        const fix = known ? `Choose from: ${known}.` : `Add [mcp.${server}] with its url to ${paths.config}.`;
        throw new UsageError({ problem: `There is no MCP server "${server}"`, fix });
      }
      // A variable that holds a stored secret is withheld like a key, but this server's own secret is needed again.
      const secret = signIns.get(server)?.clientSecret;
      const own = Object.entries(caller.env).filter(([, value]) => value === secret);
      const env = { ...models.separateKeys(config, caller.env).env, ...Object.fromEntries(own) };
      const { beginLogin } = await import('../mcp/oauth/login.ts');
      const login = await beginLogin(definition, redirect_uri, env, signIns);
      logins.set(connection, login);
      return { url: login.url };
    },

    async 'mcp.authorize'({ address }, connection) {
      const login = logins.get(connection);
      if (!login) throw new UsageError('This connection has no sign-in under way. Call `mcp.login` first.');
      await login.finish(address);
      logins.delete(connection);
      return null;
    },

    'mcp.logout': ({ server }) => signIns.remove(server),
  };
}
