import { messageOf } from '../../base/errors.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import { resourcesOf } from '../resources/resources.ts';
import { whySandboxed } from '../sandbox/placement.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Tool } from '../tools/tool.ts';
import { type Definition, definitionsIn } from './definitions.ts';
import { needsSignIn, type SignIns } from './oauth/sign-ins.ts';
import { placedSettings } from './placed-settings.ts';
import type { McpServer } from './server.ts';
import type { Settings } from './settings.ts';
import { type Offer, toolsOf } from './tools.ts';

/** How long an idle server is kept: time to read an answer and reply, so that a browser, say, keeps its state. */
const IDLE_MS = 10 * 60_000;
/** How many idle conversations keep their servers. A server can take 100 MB. */
const MAX_IDLE = 4;
const MAX_NOTICE = 600;
const IN_SANDBOX = ' In the sandbox it reaches only the hosts that are listed or already allowed.';

/** The outside servers that are in use. Each conversation has its own, since a server may keep state. */
export class McpServers {
  readonly #servers = new Map<string, Map<string, McpServer>>();
  /** Oldest first. */
  readonly #idle = new Map<string, NodeJS.Timeout>();
  /** The notice that each server last got about tools that are left out, so that it is not repeated at every run. */
  readonly #leftOut = new WeakMap<McpServer, string>();

  constructor(
    private readonly core: Core,
    private readonly signIns: SignIns,
    private readonly sandbox: Sandbox,
  ) {
    core.bus.listen(({ event, payload }) => {
      if (event === 'conversation.removed') void this.#end(payload.conversation);
    });
  }

  /** The tools of the conversation's servers, named `SERVER__TOOL`. A server that fails is skipped with a notice. */
  async tools(scope: Scope, stopped: AbortSignal): Promise<Tool[]> {
    const { id, tools } = scope.conversation;
    const wanted = (server: string) => tools?.split(',').some((name) => `${name}__`.startsWith(`${server}__`)) ?? true;
    const definitions = definitionsIn(scope.config, resourcesOf(this.core, scope)).filter(({ name }) => wanted(name));
    this.#keep(id);
    for (const [name, server] of this.#servers.get(id) ?? []) {
      if (!definitions.some((definition) => definition.name === name)) void server.close();
    }
    if (definitions.length === 0) return [];
    const offers = await Promise.all(definitions.map((definition) => this.#offers(definition, scope, stopped)));
    return toolsOf(offers.flat());
  }

  /** Marks a conversation's servers as idle, because its run has ended. */
  release(conversation: string): void {
    if (!this.#servers.has(conversation)) return;
    this.#keep(conversation);
    this.#idle.set(conversation, setTimeout(() => this.#end(conversation), IDLE_MS).unref());
    for (const oldest of [...this.#idle.keys()].slice(0, -MAX_IDLE)) void this.#end(oldest);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#servers.keys()].map((conversation) => this.#end(conversation)));
  }

  async #offers(definition: Definition, scope: Scope, stopped: AbortSignal): Promise<Offer[]> {
    const shown = (text: string) => scope.redact(text).slice(0, MAX_NOTICE).replace(/\.$/, '');
    const warn = (text: string) =>
      this.core.conversations.noteForPerson(
        scope.conversation.id,
        'mcp',
        `The MCP server "${definition.name}" ${text}`,
        'warning',
      );
    let settings: Settings | undefined;
    try {
      settings = await placedSettings(this.core, definition, scope);
      const server = await this.#server(definition.name, settings, scope);
      const { tools, unusable } = await server.list(stopped);
      const leftOut = unusable.join('; ');
      if (leftOut && leftOut !== this.#leftOut.get(server)) warn(`has tools that are left out: ${shown(leftOut)}.`);
      this.#leftOut.set(server, leftOut);
      return tools.map((listed) => ({ server, listed, warn }));
    } catch (error) {
      stopped.throwIfAborted();
      const confined = settings && 'command' in settings ? settings.confined : undefined;
      const where = confined?.sandboxed ? whySandboxed(confined) + IN_SANDBOX : '';
      const advice = needsSignIn(error) ? '' : ` Check ${definition.origin}.${where}`;
      warn(`is unavailable: ${shown(messageOf(error))}. The run goes on without its tools.${advice}`);
      return [];
    }
  }

  /** The server from the conversation's last run, unless its settings have changed since. */
  async #server(name: string, settings: Settings, scope: Scope): Promise<McpServer> {
    const { id } = scope.conversation;
    const servers = this.#servers.get(id) ?? new Map<string, McpServer>();
    this.#servers.set(id, servers);
    const [{ McpServer }, { channelOpener }] = await Promise.all([import('./server.ts'), import('./open.ts')]);
    const openChannel = channelOpener(name, settings, scope, this.signIns, this.sandbox);
    const known = servers.get(name);
    if (known && JSON.stringify(known.settings) === JSON.stringify(settings)) {
      // If it has to connect again, it does so with this caller's environment and proxy.
      known.openChannel = openChannel;
      return known;
    }
    const server = new McpServer(name, settings, openChannel);
    servers.set(name, server);
    await known?.close();
    return server;
  }

  #keep(conversation: string): void {
    clearTimeout(this.#idle.get(conversation));
    this.#idle.delete(conversation);
  }

  async #end(conversation: string): Promise<void> {
    const servers = [...(this.#servers.get(conversation)?.values() ?? [])];
    this.#keep(conversation);
    this.#servers.delete(conversation);
    await Promise.all(servers.map((server) => server.close()));
  }
}
