import { join } from 'node:path';
import type { Finished } from '../../protocol/machine.ts';
import { keepOutput } from '../../system/saved-output.ts';
import { argvOf, runScript } from '../../system/script.ts';
import { isRemote } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import { redactLong } from '../core/redact-long.ts';
import type { Scope } from '../core/scope.ts';
import { CURRENT, type Synced } from '../core/synced.ts';
import { outputDirectory } from '../core/terminal-keys.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { cannotStart, setUpFailure } from '../sandbox/bubblewrap.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import type { Workspaces } from '../workspaces/workspaces.ts';
import { LocalLink } from './local-link.ts';
import type { Attendance, Forwarder, Host, Machine, Script } from './machine.ts';
import type { TerminalStates } from './terminal-states.ts';

/** This computer. */
export class LocalMachine implements Machine {
  readonly link: LocalLink;
  readonly forwarder: Forwarder;

  constructor(
    private readonly core: Core,
    private readonly sandbox: Sandbox,
    states: TerminalStates,
    private readonly workspaces: () => Workspaces,
  ) {
    this.link = new LocalLink(core, states);
    this.forwarder = sandbox.holders;
  }

  attend(): Attendance {
    return { ready: Promise.resolve(), leave() {} };
  }

  host(): Promise<Host> {
    return this.link.start();
  }

  /** For a conversation in a container, only a person's own hook runs here, among the mirror's files. */
  async run(scope: Scope, script: Script): Promise<Finished> {
    const { conversation } = scope;
    const plain = { argv: await argvOf(script), env: { ...scope.env, ...script.env } };
    const launch = isRemote(conversation)
      ? { ...plain, cwd: conversation.workspace }
      : await this.sandbox.confine(
          scope,
          { ...plain, cwd: shownWorkspace(conversation) },
          { sandboxed: script.sandboxed, readable: script.readable, writable: script.writable },
        );
    const finished = await runScript(launch, script, script.signal);
    const failure = script.sandboxed && finished.code !== 0 && setUpFailure.exec(finished.stderr);
    if (failure && failure.index === 0) throw cannotStart(failure[0]);
    return finished;
  }

  check(scope: Scope, script: Script): Promise<Finished> {
    return this.workspaces().runAndTakeBack(scope.conversation, 'check', (removed) =>
      this.run(scope, { ...script, signal: AbortSignal.any([script.signal, removed]) }),
    );
  }

  async sync(): Promise<Synced> {
    return CURRENT;
  }

  catchUp(): Promise<Synced> {
    return this.sync();
  }

  async saveOutput({ id, scope }: ToolCall, file: string) {
    const path = join(outputDirectory(this.core.paths, scope.conversation.id), `${id}.txt`);
    const text = await keepOutput(file, path, (raw) => redactLong(scope.redact, raw));
    return text === undefined ? undefined : { path, text };
  }
}
