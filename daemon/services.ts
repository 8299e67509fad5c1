import { onlyReads } from '../protocol/modes.ts';
import { Frozen } from '../storage/sql.ts';
import { openStore } from '../storage/store.ts';
import type { Log } from '../system/log.ts';
import type { Paths } from '../system/paths.ts';
import { KeyFile } from './config/keys.ts';
import { Forks } from './contests/forks.ts';
import { AttachmentFiles } from './core/attachments.ts';
import { Bus } from './core/bus.ts';
import { Conversations } from './core/conversations.ts';
import { Secrets } from './core/secrets.ts';
import { AcpDriver } from './drivers/acp.ts';
import { Delegates } from './drivers/delegates.ts';
import { McpDriver } from './drivers/mcp.ts';
import { ModelDriver } from './drivers/model.ts';
import { Machines } from './machines/machines.ts';
import { SignIns } from './mcp/oauth/sign-ins.ts';
import { McpServers } from './mcp/servers.ts';
import { Models } from './models/models.ts';
import { Hosts } from './policy/hosts.ts';
import { Policy } from './policy/policy.ts';
import { Requests } from './policy/requests.ts';
import { Control } from './runs/control.ts';
import { Exchanges } from './runs/exchanges.ts';
import { Overview } from './runs/overview.ts';
import { Runs } from './runs/runs.ts';
import type { RunServices } from './runs/services.ts';
import { Sandbox } from './sandbox/sandbox.ts';
import { Terminals } from './terminals/terminals.ts';
import { delegateTool } from './tools/delegate.ts';
import { fileTools } from './tools/files/index.ts';
import { terminalTools } from './tools/terminal/index.ts';
import { utilityTools } from './tools/utility/index.ts';
import { webFetchTool } from './tools/web/web-fetch.ts';
import { Workspaces } from './workspaces/workspaces.ts';

export type Services = ReturnType<typeof createServices>;

/** Wires the daemon's parts together. */
export function createServices(paths: Paths, write: Log) {
  // Work that a stop cuts off is no error.
  const log: Log = (what) => what instanceof Frozen || write(what);
  const store = openStore(paths.database);
  const bus = new Bus();
  const conversations = new Conversations(store, bus);
  const attachments = new AttachmentFiles(paths.attachments, store.isAttached);
  const core = { paths, log, store, bus, conversations, attachments, secrets: new Secrets(conversations, bus) };
  const requests = new Requests(core);
  const sandbox = new Sandbox(core);
  const hosts = new Hosts(core, requests);
  const machines: Machines = new Machines(core, sandbox, () => services.workspaces);
  const terminals = new Terminals(core, machines, sandbox, requests, hosts);
  const signIns = new SignIns(new KeyFile(paths.keys));
  // An outside agent does not tell of all that it changes, and so counts as a job.
  const hasOutsideAgent = (conversation: string): boolean =>
    store.conversations.withDelegates(conversation).some((id) => {
      const isOutside = store.conversations.get(id)?.driver === 'acp' && !onlyReads(conversations.strictestMode(id));
      return isOutside && store.runs.latest(id)?.status === 'running';
    });
  const services: RunServices = {
    ...core,
    requests,
    hosts,
    sandbox,
    machines,
    terminals,
    models: new Models(paths, attachments),
    policy: new Policy(core, requests),
    workspaces: new Workspaces(core, {
      jobsOf: async (conversation) => (hasOutsideAgent(conversation) ? 'some' : terminals.jobsOf(conversation)),
      traceOf: (call) => terminals.traceOf(call),
      closeShells: (conversation) => terminals.retire(conversation).then(() => sandbox.release(conversation)),
      sync: (conversation, extent) => machines.of(conversation).sync(extent),
      catchUp: (conversation) => machines.of(conversation).catchUp(),
    }),
    mcp: new McpServers(core, signIns, sandbox),
    exchanges: new Exchanges(core),
    tools: [
      ...terminalTools(core, terminals),
      ...fileTools({ ...core, machines }),
      webFetchTool(hosts),
      ...utilityTools({ ...core, machines }),
    ],
  };
  const runs = new Runs(services);
  const forks = new Forks(services, runs);
  services.tools.push(delegateTool(new Delegates(services, runs, forks)));
  const mcpDriver = new McpDriver(services, runs);
  for (const driver of [new ModelDriver(services, runs), new AcpDriver(services), mcpDriver]) runs.addDriver(driver);
  return {
    ...services,
    runs,
    forks,
    mcpDriver,
    signIns,
    control: new Control(services, runs),
    overview: new Overview(services, runs),
  };
}
