import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { McpServer } from '@agentclientprotocol/sdk/unstable';
import { messageOf } from '../../base/errors.ts';
import { KeyedMutex } from '../../base/mutex.ts';
import { listen } from '../../system/socket.ts';
import { answerCall } from '../calls/pipeline.ts';
import { headline } from '../core/headline.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { terminalTools } from '../tools/terminal/index.ts';
import { Toolbox } from '../tools/toolbox.ts';
import { agentDirectory } from './directories.ts';
import type { Steps } from './steps.ts';

const SOCKET = 'terminals.sock';
const MAX_CLIENTS = 8;
/** It changes directory first, because the socket's whole path may be too long to connect to. */
const RELAY = `process.chdir(process.argv[1]); const s = require('net').connect('${SOCKET}'); process.stdin.pipe(s).pipe(process.stdout); s.on('close', () => process.exit())`;

/** Gives an agent the conversation's terminals, on a socket of its own: the daemon's is hidden from a sandbox. */
export class LentTerminals {
  readonly toolbox: Toolbox;
  wasUsed = false;
  readonly #server = createServer();
  readonly #sockets = new Set<Socket>();
  readonly #turns = new KeyedMutex();
  readonly #calls = new Set<Promise<unknown>>();
  #ending = new AbortController();

  constructor(
    services: RunServices,
    private readonly run: ActiveRun,
    private readonly steps: Steps,
  ) {
    this.toolbox = new Toolbox(terminalTools(services, services.terminals));
  }

  async listen(): Promise<McpServer> {
    const [{ serverFor }, stdio] = await Promise.all([
      import('../../system/mcp-server.ts'),
      import('@modelcontextprotocol/server/stdio'),
    ]);
    const { id, name } = this.run.scope.conversation;
    const tools = { handle: name ?? id, tools: this.toolbox.specs, call: this.#call };
    this.#server.maxConnections = MAX_CLIENTS;
    this.#server.on('connection', (socket) => {
      this.wasUsed = true;
      this.#sockets.add(socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket)));
      stdio.serveStdio(() => serverFor(tools), { transport: new stdio.StdioServerTransport(socket, socket) });
    });
    await listen(this.#server, join(agentDirectory(id), SOCKET));
    return { name: 'agt', command: process.execPath, args: ['-e', RELAY, agentDirectory(id)], env: [] };
  }

  /** Interrupts the calls that a turn has left open, and resolves once they have their results. */
  async endTurn(): Promise<void> {
    this.#ending.abort();
    this.#ending = new AbortController();
    await Promise.allSettled(this.#calls);
  }

  close(): void {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  readonly #call = async (name: string, input: Record<string, unknown>, cancelled: AbortSignal) => {
    const { run, steps, toolbox } = this;
    const stopped = AbortSignal.any([run.stopped, cancelled, this.#ending.signal]);
    const answering = this.#turns.run(String(input.terminal || input.name || 'main'), async () => {
      stopped.throwIfAborted();
      const entry = steps.addCall(
        toolbox.record(
          { type: 'tool_call', text: headline(input), name, input },
          shownWorkspace(run.scope.conversation),
        ),
      );
      return answerCall(entry, { ...run.callContext(toolbox), stopped, resumable: false }).finally(() =>
        steps.endCall(entry.id),
      );
    });
    this.#calls.add(answering);
    return answering
      .catch((error) => ({ text: `Error: ${messageOf(error)}`, error: true }))
      .finally(() => this.#calls.delete(answering));
  };
}
