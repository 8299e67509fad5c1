import type { HostApi } from '../../protocol/host.ts';
import type { Finished, ScriptSpec } from '../../protocol/machine.ts';
import type { Forward, SandboxPorts } from '../../protocol/shapes/terminal.ts';
import type { Scope } from '../core/scope.ts';
import type { ToolCall } from '../core/tool-call.ts';

type Methods = HostApi['methods'];

export interface HostCaller {
  call<M extends keyof Methods>(method: M, params: Methods[M]['params']): Promise<Methods[M]['result']>;
}

export interface Host {
  /** Another host has other terminals. */
  id: string;
  client: HostCaller;
}

/** The way to a machine's pty host. */
export interface HostLink {
  /** The host, while connected. */
  readonly current: Host | undefined;
  ifRunning(): Promise<Host | undefined>;
  start(): Promise<Host>;
}

export interface Script extends ScriptSpec {
  /** On this computer. A container is its own confinement. */
  sandboxed: boolean;
  /** Files of the person's that it needs, although the sandbox hides them. */
  readable?: string[];
  /** Ends it, and makes the call throw. */
  signal: AbortSignal;
}

export interface Forwarder {
  ports(conversation: string): SandboxPorts | Promise<SandboxPorts>;
  forward(conversation: string, forward: Forward): Promise<void>;
  stopForwarding(conversation: string, port: number): void;
}

/** Where a conversation's programs run: this computer, or a container. The loop, keys, policy and database stay here. */
export interface Machine {
  readonly link: HostLink;
  readonly forwarder: Forwarder;
  /** Runs a script in the workspace, without a terminal. The output is not redacted. */
  run(scope: Scope, script: Script): Promise<Finished>;
  /** Keeps the file that the host wrote a long output to, where the agent may read it. The text is redacted. */
  saveOutput(call: ToolCall, file: string): Promise<{ path: string; text: string } | undefined>;
}
