import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { waitUnlessAborted } from '../../base/abort.ts';
import { AgtError } from '../../base/errors.ts';
import { delayOf } from '../../base/timers.ts';
import type { Effect } from '../../protocol/shapes/entry.ts';
import type { AgentSession } from '../../storage/agent-sessions.ts';
import { permissionsOf } from '../core/permissions.ts';
import type { ToolCall } from '../core/tool-call.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import type { Attempt } from '../sandbox/proxy.ts';
import { redactEntry } from '../secrets/redacting-model.ts';
import type { OutsideAgent } from './agents.ts';
import { Connection } from './connection.ts';
import { serveHook } from './hook.ts';
import { type AgentProcess, isConfined, proxyKey, startAgent } from './process.ts';
import { requireTrust } from './project-trust.ts';
import { promptOf } from './prompt.ts';
import { Steps } from './steps.ts';
import { LentTerminals } from './terminals.ts';
import { STALL_SECONDS, Turn } from './turn.ts';

/** The slowest takes 25 s on a loaded machine. */
const START_SECONDS = 120;

/** An agent's process and its session, for one run, in one mode and with one model. */
export class Session {
  readonly #mode;
  readonly #agent: OutsideAgent;
  readonly #steps: Steps;
  readonly #terminals?: LentTerminals;
  readonly #outdated = new AbortController();
  readonly #closed = new AbortController();
  readonly #cleanUps: (() => void)[] = [];
  #connection?: Connection;
  #record: AgentSession;

  constructor(
    private readonly services: RunServices,
    private readonly run: ActiveRun<OutsideAgent>,
  ) {
    const { conversations } = services;
    this.#mode = conversations.strictestMode(run.id);
    this.#agent = run.setup.model;
    this.#record = { conversation: run.id, agent: this.#agent.name, session: '', told: 0, last: 0, cost: 0 };
    this.#steps = new Steps(services, run, (last) => this.#save({ last }));
    if (this.#agent.settings.terminals) this.#terminals = new LentTerminals(services, run, this.#steps);
    const look = () => {
      const stands =
        this.#closed.signal.aborted ||
        (conversations.strictestMode(run.id) === this.#mode && run.setup.model.id === this.#agent.id);
      if (!stands) this.#outdated.abort();
    };
    this.#cleanUps.push(conversations.onChange(() => queueMicrotask(look)));
  }

  /** A process cannot change its confinement, so another must be started. */
  get isOutdated(): boolean {
    return this.#outdated.signal.aborted;
  }

  /** Prompts it with what it has not heard, and these notes. Returns the notes for the next prompt. */
  async prompt(notes: string[]): Promise<string[]> {
    const { services, run } = this;
    const connection = this.#connection ?? (await this.#open());
    const { told, last } = this.#record;
    // A call of its own that a crash left open has a result from agt, which tells it nothing.
    const unheard = run.transcript.entries.filter((entry) =>
      entry.type === 'notice' ? entry.id > told : (entry.type === 'tool_result' ? entry.call : entry.id) > last,
    );
    const { redact } = run.scope;
    await redact.refresh();
    const prompt = await promptOf(
      unheard.map((entry) => redactEntry(entry, redact)),
      notes.map(redact),
      services.attachments,
      connection.capabilities.promptCapabilities?.image ?? false,
    );
    const head = run.scope.conversation.head ?? 0;
    this.#save({ told: head, last: head });
    const turn = new Turn(services, run, connection, this.#steps, {
      sandboxed: isConfined(this.#mode),
      agtTools: this.#terminals?.toolbox.specs.map(({ name }) => name) ?? [],
      outdated: this.#outdated.signal,
      newCost: (total) => {
        const { cost } = this.#record;
        this.#save({ cost: total });
        return total < cost ? total : total - cost;
      },
    });
    return turn.take(prompt).finally(() => this.#terminals?.endTurn());
  }

  async close(): Promise<void> {
    this.#closed.abort();
    for (const cleanUp of this.#cleanUps) cleanUp();
    await this.#connection?.close();
    this.#terminals?.close();
    if (!this.#record.session || this.#terminals?.wasUsed !== false || this.run.stopped.aborted) return;
    const why = `${this.#agent.id} did not connect to agt's terminals. Gemini does so only in a folder that it trusts.`;
    this.services.conversations.noteForPerson(this.run.id, 'mcp', why, 'warning');
  }

  async #open(): Promise<Connection> {
    const { services, run } = this;
    const { conversation } = run.scope;
    const { row, settings, id } = this.#agent;
    if (this.#mode === 'ask') await requireTrust(services, this.#callFor('settings', 'external'), this.#agent);
    const process = await startAgent(services, run, this.#mode);
    this.#routeConnections(process);
    const connection = new Connection(this.#agent, process);
    this.#connection = connection;
    // Codex's asking mode starts a sandbox of its own, which fails inside a read-only one.
    const asks = this.#mode === 'ask';
    if (row.isHooked) {
      // In its asking mode the agent itself asks about each patch, and shows the diff.
      const permit = async (call: ToolCallUpdate) =>
        (asks && call.kind === 'edit') || ((await connection.listener?.permit(call, { byHook: true })) ?? false);
      this.#cleanUps.push(await serveHook(run.id, permit));
    }
    const earlier = this.#earlier();
    const opening = connection.open({
      cwd: shownWorkspace(conversation),
      additionalDirectories: permissionsOf(conversation).add_dir,
      mcpServers: this.#terminals ? [await this.#terminals.listen()] : [],
      earlier: earlier?.session,
      mode: row.modes?.[asks ? 'asking' : 'free'],
      effort: conversation.effort,
    });
    const seconds = Math.min(START_SECONDS, settings.stall_timeout ?? STALL_SECONDS);
    const isOpen = () =>
      Promise.race([waitUnlessAborted(opening, run.stopped), sleep(delayOf(seconds), false, { ref: false })]);
    while (!(await isOpen())) {
      run.stopped.throwIfAborted();
      if (services.requests.list(run.id).length === 0)
        throw new AgtError(`${id} did not start within ${seconds} s. Check that it runs by itself.`);
    }
    this.#record = { ...((await opening) && earlier ? earlier : this.#record), session: connection.session };
    return connection;
  }

  /** The session that this agent last had here, unless a rewind has taken back some of what it knows. */
  #earlier(): AgentSession | undefined {
    const { agentSessions, entries } = this.services.store;
    const found = agentSessions.of(this.run.id);
    const [last] =
      found?.agent === this.#agent.name ? entries.after(this.run.scope.conversation.head, found.last - 1, 1) : [];
    return last && last.id === found?.last ? found : undefined;
  }

  #save(changes: Partial<AgentSession>): void {
    this.#record = { ...this.#record, ...changes };
    this.services.store.agentSessions.save(this.#record);
  }

  /** What the agent needs outside any call of its own is put down to the message. */
  #callFor(name: string, effect: Effect): ToolCall {
    const { row, scope, stopped, steered } = this.run;
    return { id: row?.message ?? 0, name, effect, input: {}, scope, stopped, steered, resumable: false };
  }

  #routeConnections({ env, logins }: AgentProcess): void {
    const { services, run } = this;
    const { scope } = run;
    const asker = {
      call: this.#callFor('network', 'network'),
      what: this.#agent.id,
      cwd: shownWorkspace(scope.conversation),
      ended: this.#closed.signal,
      together: this.#agent.row.hosts?.(env).map((host) => ({ host, port: 443 })),
    };
    setMaxListeners(0, asker.ended);
    const admit = async ({ url }: Attempt) => {
      const began = Date.now();
      const route = await services.hosts.route(scope, url, asker);
      for (const login of logins) await login.admit(url.hostname, began, asker.ended);
      return route;
    };
    this.#cleanUps.push(services.sandbox.route(run.id, proxyKey(run.id), admit));
  }
}
