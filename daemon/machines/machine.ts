import type { HostApi } from '../../protocol/host.ts';
import type { Finished, Greeting, ScriptSpec } from '../../protocol/machine.ts';
import type { Forward, SandboxPorts } from '../../protocol/shapes/terminal.ts';
import type { Disk } from '../../system/disk.ts';
import type { Scope } from '../core/scope.ts';
import type { Extent, Synced } from '../core/synced.ts';
import type { ToolCall } from '../core/tool-call.ts';

type Methods = HostApi['methods'];

export interface HostCaller {
  call<M extends keyof Methods>(method: M, params: Methods[M]['params']): Promise<Methods[M]['result']>;
}

export interface Host {
  /** A new id means a new host, which has none of the old one's terminals. */
  id: string;
  client: HostCaller;
  /** What a container's host says of its image. This computer's has none. */
  greeting?: Greeting;
}

/** The way to a machine's pty host. */
export interface HostLink {
  /** The host, while connected. */
  readonly current: Host | undefined;
  ifRunning(): Promise<Host | undefined>;
  start(): Promise<Host>;
}

export interface Script extends ScriptSpec {
  /** Whether it is confined on this computer. A container is its own confinement. */
  sandboxed: boolean;
  /** Files of the person's that it needs, although the sandbox hides them. */
  readable?: string[];
  writable?: string[];
  /** Ends the script, and makes the call throw. */
  signal: AbortSignal;
}

export interface Forwarder {
  ports(conversation: string): SandboxPorts | Promise<SandboxPorts>;
  forward(conversation: string, forward: Forward): Promise<void>;
  stopForwarding(conversation: string, port: number): void;
}

/** A run that needs the machine. */
export interface Attendee {
  stopped: AbortSignal;
  /** Is told that the machine cannot be reached, before any call fails. */
  fail(error: Error): void;
}

export interface Attendance {
  /** Never rejects: the attendee is told of a failure. */
  ready: Promise<void>;
  leave(): void;
}

/** A path with its links followed, and the disk that it is on. */
export interface OpenedPath {
  path: string;
  disk: Disk;
}

/** Where a conversation's programs run: this computer, or a container. The loop, keys, policy and database stay here. */
export interface Machine {
  readonly link: HostLink;
  readonly forwarder: Forwarder;
  /** Makes the machine ready for a run, and keeps it so. `copied` settles once the conversation's copy is whole. */
  attend(scope: Scope, attendee: Attendee, copied: Promise<unknown> | undefined): Attendance;
  /** Its pty host, which is started if need be. */
  host(scope: Scope): Promise<Host>;
  /** Runs a script in the workspace, without a terminal. The output is not redacted. */
  run(scope: Scope, script: Script): Promise<Finished>;
  /** As `run`, and then takes back what the script wrote in a copy. */
  check(scope: Scope, script: Script): Promise<Finished>;
  /** Brings the files on this computer up to date with the machine's. Never rejects. */
  sync(extent: Extent): Promise<Synced>;
  /** As a `sync`, by default both ways, for a person's command, which waits neither for a check nor long for the machine. */
  catchUp(extent?: Extent): Promise<Synced>;
  /** Follows a path that a model named. Only a machine with a file system of its own has this. */
  openPath?(scope: Scope, named: string): Promise<OpenedPath>;
  /** Keeps the file that the host wrote a long output to, where the agent may read it. The text is redacted. */
  saveOutput(call: ToolCall, file: string): Promise<{ path: string; text: string } | undefined>;
}
