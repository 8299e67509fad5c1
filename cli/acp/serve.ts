import { Readable, Writable } from 'node:stream';
import * as acp from '@agentclientprotocol/sdk';
import { messageOf, UsageError } from '../../base/errors.ts';
import type { Params } from '../../protocol/methods/index.ts';
import { modeMeanings, modes } from '../../protocol/modes.ts';
import type { ConversationInfo, RunOptions } from '../../protocol/shapes/conversation.ts';
import { version } from '../../protocol/version.ts';
import { caller, connect, type Daemon } from '../client/connect.ts';
import { pagesOf } from '../client/entries.ts';
import { markRead } from '../client/read.ts';
import { watchUntilEnded } from '../client/watch.ts';
import { messageIn, serversIn } from './content.ts';
import { EditorTurn } from './turn.ts';
import { updatesOf } from './updates.ts';

type Creation = Omit<Params<'conversation.create'>, 'caller'>;

const INTERNAL_ERROR = -32603;

const agentCapabilities: acp.AgentCapabilities = {
  loadSession: true,
  promptCapabilities: { image: true, embeddedContext: true },
  mcpCapabilities: { http: true },
  sessionCapabilities: { list: {} },
};

const modesOf = ({ mode }: ConversationInfo): acp.SessionModeState => ({
  currentModeId: mode,
  availableModes: modes.map((id) => ({ id, name: id, description: modeMeanings[id] })),
});

/** The SDK would tell an editor no more than "Internal error". */
const explained = <T>(work: Promise<T>): Promise<T> =>
  work.catch((error) => Promise.reject(new acp.RequestError(INTERNAL_ERROR, messageOf(error))));

/** Serves agt as an agent on stdio, until the editor closes it. A session is a conversation, and has its id. */
export async function serve(creation: Creation): Promise<void> {
  const sessions = new Sessions(creation);
  const stream = acp.ndJsonStream(
    Writable.toWeb(process.stdout),
    Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>,
  );
  await acp
    .agent({ name: 'agt' })
    .onRequest('initialize', () => ({
      protocolVersion: acp.PROTOCOL_VERSION,
      agentCapabilities,
      agentInfo: { name: 'agt', version },
    }))
    .onRequest('session/new', ({ params }) => explained(sessions.create(params)))
    .onRequest('session/load', ({ params, client }) => explained(sessions.load(params, client)))
    .onRequest('session/list', ({ params }) => explained(sessions.list(params)))
    .onRequest('session/set_mode', ({ params }) => explained(sessions.setMode(params)))
    .onRequest('session/prompt', ({ params, client }) => explained(sessions.prompt(params, client)))
    .onNotification('session/cancel', ({ params }) => sessions.cancel(params.sessionId))
    .connect(stream).closed;
}

class Sessions {
  readonly #servers = new Map<string, RunOptions['mcp']>();
  /** Each settles once its message has been sent. */
  readonly #sending = new Map<string, Promise<unknown>>();
  #connection?: Promise<Daemon>;

  constructor(private readonly creation: Creation) {}

  async create({ cwd, mcpServers }: acp.NewSessionRequest): Promise<acp.NewSessionResponse> {
    const params = { ...this.creation, workspace: this.creation.workspace ?? cwd, ephemeral: true, caller: caller() };
    const info = await (await this.#daemon()).call('conversation.create', params);
    this.#servers.set(info.id, serversIn(mcpServers));
    return { sessionId: info.id, modes: modesOf(info) };
  }

  async load(
    { sessionId, mcpServers }: acp.LoadSessionRequest,
    editor: acp.AgentContext,
  ): Promise<acp.LoadSessionResponse> {
    const daemon = await this.#daemon();
    const info = await daemon.call('conversation.get', { conversation: sessionId });
    this.#servers.set(sessionId, serversIn(mcpServers));
    for await (const page of pagesOf(daemon, info)) {
      for (const update of page.flatMap((entry) => updatesOf(entry, info.origin ?? info.workspace)))
        await editor.notify('session/update', { sessionId, update });
    }
    await markRead(daemon, [info]);
    return { modes: modesOf(info) };
  }

  async list({ cwd }: acp.ListSessionsRequest): Promise<acp.ListSessionsResponse> {
    const all = await (await this.#daemon()).call('conversation.list', { all: true });
    const sessions = all
      .filter(({ kind, started }) => (kind === 'conversation' || kind === 'fork') && started !== null)
      .map(({ id, name, title, origin, workspace, updated }) => ({
        sessionId: id,
        cwd: origin ?? workspace,
        title: name ?? title,
        updatedAt: new Date(updated).toISOString(),
      }));
    return { sessions: sessions.filter((session) => !cwd || session.cwd === cwd) };
  }

  async setMode({ sessionId, modeId }: acp.SetSessionModeRequest): Promise<void> {
    const mode = modes.find((each) => each === modeId);
    if (!mode) throw new UsageError(`There is no mode "${modeId}". Use one of ${modes.join(', ')}.`);
    await (await this.#daemon()).call('conversation.configure', {
      conversation: sessionId,
      options: { mode },
      caller: caller(),
    });
  }

  async prompt(
    { sessionId: conversation, prompt }: acp.PromptRequest,
    editor: acp.AgentContext,
  ): Promise<acp.PromptResponse> {
    const { max_steps, timeout, on_request, until, tries, schema } = this.creation.options ?? {};
    const options = { max_steps, timeout, on_request, until, tries, schema, mcp: this.#servers.get(conversation) };
    const sending = this.#daemon().then(async (daemon) => {
      const before = await daemon.call('conversation.get', { conversation });
      await daemon.call('conversation.send', { conversation, ...messageIn(prompt), options, caller: caller() });
      return before;
    });
    this.#sending.set(
      conversation,
      sending.catch(() => {}),
    );
    const before = await sending;

    // A connection for each turn, since its listeners last as long as it does.
    const watcher = await connect();
    const ended = await watchUntilEnded(
      watcher,
      [before.id],
      new EditorTurn(editor, before).listeners,
      before.head,
      false,
    ).finally(() => watcher.close());
    await markRead(await this.#daemon(), ended);
    const [{ status, limit, reason } = before] = ended;
    if (status === 'failed' || status === 'interrupted') throw new Error(reason ?? status);
    return { stopReason: limit ? 'max_turn_requests' : status === 'stopped' ? 'cancelled' : 'end_turn' };
  }

  async cancel(conversation: string): Promise<void> {
    await this.#sending.get(conversation);
    await (await this.#daemon()).call('conversation.stop', { conversation });
  }

  /** It is kept, because a conversation that is still unused lasts only as long as the connection that made it. */
  #daemon(): Promise<Daemon> {
    const forget = () => {
      this.#connection = undefined;
    };
    if (!this.#connection) {
      this.#connection = connect();
      this.#connection.then(({ closed }) => closed).then(forget, forget);
    }
    return this.#connection;
  }
}
