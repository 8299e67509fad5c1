import { join } from 'node:path';
import * as z from 'zod';
import type { Config } from '../config/schema.ts';
import { readTextFile } from './files.ts';
import { Found } from './found.ts';
import { parseJson } from './json-file.ts';
import type { Places } from './places.ts';

const Texts = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));
const Server = z
  .object({
    type: z.string(),
    command: z.string().min(1),
    args: z.array(z.string()),
    env: Texts,
    url: z.string(),
    headers: Texts,
    disabled: z.boolean(),
    oauth: z.object({ clientId: z.string(), callbackPort: z.int().min(1).max(65535) }).partial(),
  })
  .partial()
  .refine(({ command, url }) => command ?? url, 'has neither a command nor a url');

/** A server in a project's `.mcp.json`. */
export interface ProjectServer {
  name: string;
  path: string;
  directory: string;
  written: Config['mcp'][string];
}

/** All that the project ships, trusted or not. The person's own server of the same name wins, and then the nearest. */
export function findServers(places: Places, config: Config): Found<ProjectServer> {
  const found = new Found<ProjectServer>('mcp');
  for (const { directory } of places.project.toReversed()) {
    const path = join(directory, '.mcp.json');
    found.try('.mcp.json', path, () => {
      const file = readTextFile(places, path, false);
      if (!file) return;
      const json = parseJson(file.text);
      const base = json.keys([]).includes('mcpServers') ? ['mcpServers'] : [];
      for (const name of json.keys(base)) {
        if (name === '$schema' || Object.hasOwn(config.mcp, name) || found.named(name)) continue;
        const server = found.try(name, path, () => json.read([...base, name], Server));
        if (server?.type === 'sse') found.skip(name, path, "agt does not speak SSE. Use the server's http URL", true);
        else if (server && !server.disabled) found.items.push({ name, path, directory, written: asInConfig(server) });
      }
    });
  }
  return found;
}

function asInConfig({
  command,
  args = [],
  env,
  url,
  headers,
  oauth,
}: z.infer<typeof Server>): ProjectServer['written'] {
  if (command) return { command: [command, ...args], env };
  return { url, headers, oauth: oauth && { client_id: oauth.clientId, callback_port: oauth.callbackPort } };
}
