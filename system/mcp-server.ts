import { Server } from '@modelcontextprotocol/server';
import type { Result } from '../protocol/methods/index.ts';
import { version } from '../protocol/version.ts';

/** Clients give up on a silent call after a minute or so, and a command or an approval can take longer. */
const HEARTBEAT_MS = 10_000;

export interface TerminalTools {
  /** The conversation's name or id. */
  handle: string;
  tools: Result<'mcp.open'>['tools'];
  /** Never throws. `onWait` hears when a person is needed. */
  call(
    name: string,
    input: Record<string, unknown>,
    cancelled: AbortSignal,
    onWait: (why: string) => void,
  ): Promise<Result<'mcp.call'>>;
}

/** Offers a conversation's terminals over MCP. */
export function serverFor(session: TerminalTools): Server {
  const instructions = `Persistent terminals that you share with a person, who can watch and type with \`agt attach ${session.handle}\`. A call may wait for their approval.`;
  // The low-level server, because the tools' schemas arrive from the daemon as JSON Schema.
  const server = new Server({ name: 'agt', version }, { capabilities: { tools: {} }, instructions });

  server.setRequestHandler('tools/list', () => ({
    tools: session.tools.map(({ parameters, ...tool }) => ({
      ...tool,
      inputSchema: { ...parameters, type: 'object' as const },
    })),
  }));

  server.setRequestHandler('tools/call', async ({ params }, { mcpReq: { signal, notify } }) => {
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const report = (message?: string) => {
      if (progressToken === undefined) return;
      void notify({
        method: 'notifications/progress',
        params: { progressToken, progress: ++progress, message },
      });
    };
    const heartbeat = setInterval(report, HEARTBEAT_MS);
    const { text, error, notices = [] } = await session.call(params.name, params.arguments ?? {}, signal, report);
    clearInterval(heartbeat);
    return { content: [text, ...notices].map((text) => ({ type: 'text' as const, text })), isError: error };
  });

  return server;
}
