import { UsageError } from '../../base/errors.ts';
import type { Params } from '../../protocol/methods/index.ts';
import type { Conversation } from '../../storage/conversations.ts';
import { realDirectory } from '../core/directories.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Driver } from '../runs/driver.ts';
import { setUpFor } from '../runs/guard.ts';
import { removeIfUnused } from '../runs/removal.ts';
import type { Runs } from '../runs/runs.ts';
import type { RunServices } from '../runs/services.ts';
import type { ModelFacts } from '../runs/setup.ts';
import { McpClient } from './mcp-client.ts';

/** Works runs with the calls of outside agents that are connected through `agt mcp`. */
export class McpDriver implements Driver {
  readonly name = 'mcp';
  readonly can = { send: false, resume: false, fork: false };
  readonly #clients = new Map<string, McpClient>();
  /** One for each client that has disconnected, until its run has ended. */
  readonly #disconnecting = new Set<Promise<unknown>>();

  constructor(
    private readonly services: RunServices,
    private readonly runs: Runs,
  ) {}

  /** The client's model is its own affair. */
  async open(): Promise<ModelFacts> {
    return { id: 'mcp', context: null, priced: false };
  }

  async work(run: ActiveRun): Promise<void> {
    await this.#clients.get(run.id)?.work(run);
  }

  /** Makes a conversation, or takes up the one of that name, for a client that stays until `gone` aborts. */
  async admit({ name, workspace, options = {}, caller }: Params<'mcp.open'>, gone: AbortSignal): Promise<McpClient> {
    const { services, runs } = this;
    // A client that restarts its server connects again before its earlier run has ended.
    if (name !== undefined) await Promise.all(this.#disconnecting);
    const directory = realDirectory(caller.cwd, workspace);
    const mode = this.#earlier(name, directory)?.mode;
    const setup = await setUpFor(services, runs, caller, options, { driver: this.name, mode });
    gone.throwIfAborted();

    const earlier = this.#earlier(name, directory);
    const { id } = earlier
      ? services.conversations.update(earlier.id, setup.settings)
      : services.conversations.create({
          ...setup.settings,
          name: name ?? null,
          title: 'agt mcp',
          workspace: directory,
        });
    const client = new McpClient(services, runs, id, setup);
    this.#clients.set(id, client);
    gone.addEventListener('abort', () => {
      const ending = this.#disconnect(client).catch(services.log);
      this.#disconnecting.add(ending);
      void ending.then(() => this.#disconnecting.delete(ending));
    });
    runs.begin(id, setup);
    return client;
  }

  #earlier(name: string | undefined, directory: string): Conversation | undefined {
    const { conversations } = this.services.store;
    const found = name === undefined ? undefined : (conversations.get(name) ?? conversations.named(name));
    if (found?.driver !== this.name) return undefined;
    if (this.#clients.has(found.id)) throw new UsageError(`Another client is using ${name}. Choose another name.`);
    if (found.workspace === directory) return found;
    throw new UsageError(`${name} works in ${found.workspace}. Choose another name, or \`agt rm ${name}\`.`);
  }

  async #disconnect(client: McpClient): Promise<void> {
    client.leave();
    await this.runs.ended(client.id);
    this.#clients.delete(client.id);
    // Agents start their servers for every session, and most never use this one.
    await removeIfUnused(this.services, this.runs, client.id);
  }
}
