import { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import * as acp from '@agentclientprotocol/sdk/unstable';
import { AgtError, messageOf } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { Effort } from '../../protocol/modes.ts';
import { version } from '../../protocol/version.ts';
import type { OutsideAgent } from './agents.ts';
import type { AgentProcess } from './process.ts';

const AUTH_REQUIRED = -32000;
/** A stray log line is forgiven, but a program that does not speak the protocol is not waited for. */
const MAX_STRAY_LINES = 1000;
const MAX_ERROR = 600;

const needsSignIn = (error: unknown) => error instanceof acp.RequestError && error.code === AUTH_REQUIRED;

export interface Listener {
  update(update: acp.SessionUpdate): Promise<void>;
  /** Whether the call may go ahead. */
  permit(call: acp.ToolCallUpdate, options?: { byHook: boolean }): Promise<boolean>;
}

export interface Opening {
  cwd: string;
  additionalDirectories?: string[];
  mcpServers: acp.McpServer[];
  /** A session to go on with. */
  earlier: string | undefined;
  mode: string | undefined;
  effort: Effort | null;
}

/** One session with an agent's process. */
export class Connection {
  /** Unset between turns, so that the history which a loaded session replays is dropped. */
  listener?: Listener;
  capabilities: acp.AgentCapabilities = {};
  session = '';
  readonly #connection: acp.ClientConnection;

  constructor(
    private readonly agent: OutsideAgent,
    readonly process: AgentProcess,
  ) {
    this.#connection = acp
      .client({ name: 'agt' })
      .onNotification('session/update', ({ params }) => this.listener?.update(params.update))
      .onRequest('session/request_permission', async ({ params: { toolCall, options } }) => {
        // Never `always`: the agent would stop asking, and might save a rule of its own.
        const kind = (await this.listener?.permit(toolCall)) ? 'allow_once' : 'reject_once';
        const optionId = options.find((option) => option.kind === kind)?.optionId;
        return { outcome: optionId === undefined ? { outcome: 'cancelled' } : { outcome: 'selected', optionId } };
      })
      .connect(this.#stream());
    void process.exited.then(() => sleep(100)).then(() => this.#connection.close());
  }

  /** Returns whether the earlier session goes on. */
  async open({ earlier, mode, effort, ...place }: Opening): Promise<boolean> {
    const { agent } = this.#connection;
    const { model } = this.agent;
    const { meta, signIn } = this.process.setUp;
    const hello: acp.InitializeRequest = {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientInfo: { name: 'agt', version },
      clientCapabilities: {},
    };
    this.capabilities = (await this.#explained(agent.request('initialize', hello))).agentCapabilities ?? {};
    const { sessionCapabilities, loadSession } = this.capabilities;
    const params: acp.NewSessionRequest = { ...place, _meta: meta };
    if (!sessionCapabilities?.additionalDirectories) params.additionalDirectories = undefined;

    const signedIn = <T>(request: () => Promise<T>) =>
      request().catch(async (error) => {
        if (!signIn || !needsSignIn(error)) throw error;
        await agent.request('authenticate', signIn());
        return request();
      });
    const resume = async (sessionId: string) => {
      const request = { ...params, sessionId };
      const { configOptions } = sessionCapabilities?.resume
        ? await agent.request('session/resume', request)
        : await agent.request('session/load', request);
      return { sessionId, configOptions };
    };
    const canResume = sessionCapabilities?.resume || loadSession;
    const resumed = earlier && canResume ? await signedIn(() => resume(earlier)).catch(() => undefined) : undefined;
    const { sessionId, configOptions } =
      resumed ?? (await this.#explained(signedIn(() => agent.request('session/new', params))));
    this.session = sessionId;

    if (mode) await this.#explained(agent.request('session/set_mode', { sessionId, modeId: mode }));
    const set = (category: string, value: string) => {
      const configId = configOptions?.find((option) => option.category === category)?.id;
      return configId === undefined
        ? undefined
        : agent.request('session/set_config_option', { sessionId, configId, value });
    };
    if (model)
      await this.#explained(set('model', model) ?? agent.request('session/set_model', { sessionId, modelId: model }));
    // Each has its own levels, and may lack this one.
    if (effort) await set('thought_level', effort)?.catch(() => {});
    return Boolean(resumed);
  }

  prompt(prompt: acp.ContentBlock[]): Promise<acp.PromptResponse> {
    return this.#explained(this.#connection.agent.request('session/prompt', { sessionId: this.session, prompt }));
  }

  cancel(): void {
    this.#connection.agent.notify('session/cancel', { sessionId: this.session }).catch(() => {});
  }

  async close(): Promise<void> {
    this.#connection.close();
    await this.process.end();
  }

  #stream(): acp.Stream {
    let stray = 0;
    let atLineStart = true;
    const counting = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, output) {
        for (
          let at = atLineStart ? 0 : chunk.indexOf(10) + 1 || chunk.length;
          at < chunk.length;
          at = chunk.indexOf(10, at) + 1 || chunk.length
        ) {
          if (chunk[at] !== '{'.charCodeAt(0) && ++stray > MAX_STRAY_LINES)
            throw new Error('it does not speak the Agent Client Protocol');
        }
        atLineStart = chunk.at(-1) === 10;
        output.enqueue(chunk);
      },
    });
    const output = Readable.toWeb(this.process.output) as ReadableStream<Uint8Array>;
    return acp.ndJsonStream(Writable.toWeb(this.process.input), output.pipeThrough(counting));
  }

  async #explained<T>(request: Promise<T>): Promise<T> {
    const { id, row } = this.agent;
    try {
      return await request;
    } catch (error) {
      const data = error instanceof acp.RequestError && error.data ? ` ${JSON.stringify(error.data)}` : '';
      const said = visibleLine(messageOf(error) + data).slice(0, MAX_ERROR);
      if (needsSignIn(error)) {
        throw new AgtError(
          `${id} is not signed in (${said}). ${row.login ? `Run \`${row.login}\`` : 'Sign in to it'}, and then \`agt resume\`.`,
        );
      }
      const ending =
        error instanceof acp.RequestError ? undefined : await Promise.race([this.process.exited, sleep(500)]);
      throw new AgtError(`${id} ${ending ?? `failed: ${said}`}. \`agt resume\` starts it again.`);
    }
  }
}
