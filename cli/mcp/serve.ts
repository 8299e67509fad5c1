import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { serverFor } from '../../system/mcp-server.ts';
import { say } from '../print/output.ts';
import { type Opening, Session } from './session.ts';

/** Serves MCP on stdio, in the revision that the client opens with, until the client closes it. */
export async function serve(opening: Opening): Promise<void> {
  const session = await Session.open(opening);
  const attach = `\`agt attach ${session.handle}\``;
  const transport = new StdioServerTransport();
  serveStdio(() => serverFor(session), { transport });
  say(`Serving MCP on stdio. ${attach} shows the terminals.`);
  await new Promise<void>((resolve) => {
    // The SDK's own handler would cancel the open calls, and so interrupt commands that are meant to go on.
    transport.onclose = resolve;
  });
}
