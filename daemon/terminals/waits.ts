import { AgtError } from '../../base/errors.ts';
import type { Wait, WaitResult } from '../../protocol/host.ts';
import { Disconnected } from '../../system/rpc-client.ts';
import type { Core } from '../core/core.ts';
import type { ToolCall, ToolOutput } from '../core/tool-call.ts';
import { HostStuck } from '../machines/host-client.ts';
import type { HostCaller, HostLink } from '../machines/machine.ts';
import type { Machines } from '../machines/machines.ts';
import type { Sandbox } from '../sandbox/sandbox.ts';
import { MAIN } from './addresses.ts';
import type { Connections } from './connections.ts';
import { bounded, meanwhileSection, outputText } from './cut-output.ts';
import { changedRows, highlightLine } from './full-screens.ts';
import { type Circumstances, notesOn, outcomeOf, statusLine } from './results.ts';
import { type SecretPrompts, screenEnd } from './secret-prompts.ts';
import type { Shells } from './shells.ts';

/** A person's message cuts a wait short only after this, so that a quick command still finishes. */
const STEER_GRACE_MS = 750;

export interface Watch {
  key: string;
  seconds: number;
  until?: string;
  /** Set for a read of the last lines, whose output is not the screen. */
  lines?: number;
}

/** Sees a call through in the host, past any password prompts, to its result. */
export class Waits {
  /** Told to each host with its next call, which saves a message for each. */
  readonly #committed = new WeakMap<HostLink, number[]>();
  /** The full screen that a model last saw in each terminal, and which run of which program drew it. */
  readonly #screens = new Map<string, { viewer: string; text: string }>();

  constructor(
    private readonly core: Core,
    private readonly machines: Machines,
    private readonly shells: Shells,
    private readonly secrets: SecretPrompts,
    private readonly connections: Connections,
    private readonly sandbox: Sandbox,
  ) {
    machines.terminals.on('changed', (key, terminal) => terminal?.foreground || this.#screens.delete(key));
  }

  /** `begin` makes the first request of the host. */
  async follow(
    call: ToolCall,
    watch: Watch,
    begin: (client: HostCaller, wait: Wait) => Promise<WaitResult>,
  ): Promise<ToolOutput> {
    const { key, until } = watch;
    const link = this.machines.linkTo(key);
    const { client } = await link.start();
    call.stopped.throwIfAborted();
    const committed = this.#committed.get(link) ?? [];
    this.#committed.set(link, committed);
    const machine = this.machines.of(call.scope.conversation);
    this.shells.setRedactor(key, call.scope.redact);
    const deadline = performance.now() + watch.seconds * 1000;
    const left = () => Math.max(0, deadline - performance.now());
    const wait = (): Wait => ({ key, until, call: call.id, timeoutMs: left(), committed: committed.splice(0) });
    const circumstances = { steered: false, secretRefused: false };
    const cut = (interrupt = false) => void client.call('cut', { call: call.id, interrupt }).catch(() => {});
    const stopListening = onInterruptions(
      call,
      () => cut(true),
      () => {
        circumstances.steered = true;
        cut();
      },
    );
    let over = false;
    this.secrets.watch(call, key);
    this.connections.watch(call, key);
    try {
      let outcome = await begin(client, wait());
      const earlier = outcome.previous ?? [];
      const notes = notesOn(outcome, !this.machines.terminals.has(key));
      const meanwhile = [...earlier, outcome].flatMap((each) => each.meanwhile ?? []).join('\n');
      const texts: string[] = [];
      for (const { output } of earlier) texts.push(await outputText(machine, call, output, outcome.terminal.cwd));
      for (let asked: number | undefined; ; ) {
        this.machines.terminals.update(outcome.terminal);
        const { question } = outcome.terminal;
        const request = outcome.status === 'secret' && question !== asked && this.secrets.ask(call, outcome);
        if (request) {
          void request.outcome.then((answer) => {
            circumstances.secretRefused = answer === 'denied';
            if (answer === 'denied' && !over) cut();
          });
        }
        texts.push(await outputText(machine, call, outcome.output, outcome.terminal.cwd));
        const cutShort = circumstances.steered || circumstances.secretRefused || call.stopped.aborted || left() === 0;
        if (!request || cutShort) break;
        // In yolo nobody may be there, so only a model that knows of the prompt and chooses to wait does so.
        if (call.scope.conversation.mode === 'yolo' && !(request.told && call.effect === 'terminal')) break;
        asked = question;
        outcome = await client.call('wait', { ...wait(), known: question });
      }
      this.#noteRunning(call, outcome);
      const output = bounded(texts.reduce(continued));
      if (!outcome.terminal.foreground) this.connections.commandEnded(key);
      const network = await this.connections.takeNote(key);
      return this.#present(call, watch, outcome, { output, meanwhile, notes, network, circumstances });
    } catch (error) {
      if (!(error instanceof HostStuck)) throw error instanceof Disconnected ? this.unknownOutcome(key) : error;
      // Should the host recover, this wait must not take output that a later call is owed.
      cut();
      throw new AgtError(`${error.message} The outcome of this call is unknown.`);
    } finally {
      over = true;
      stopListening();
      if (this.machines.terminals.get(key)?.foreground) this.secrets.watch(call, key);
      else this.secrets.unwatch(key);
    }
  }

  #present(
    call: ToolCall,
    { key, lines }: Watch,
    outcome: WaitResult,
    parts: { output: string; meanwhile: string; notes: string[]; network?: string; circumstances: Circumstances },
  ): ToolOutput {
    const { output, meanwhile, notes, network, circumstances } = parts;
    const { exitCode, terminal, cursor } = outcome;
    const { conversation, redact } = call.scope;
    // Redaction can join rows, and their numbers would then be wrong.
    const isScreen = cursor && !lines && output.split('\n').length === outcome.output.text.split('\n').length;
    const viewer = `${conversation.id} ${terminal.foreground?.id}`;
    const last = this.#screens.get(key);
    // An MCP client may not have kept the screen that it was last given.
    const mayAbridge = isScreen && call.effect === 'keys' && conversation.driver !== 'mcp' && last?.viewer === viewer;
    const command = String(call.input.command ?? '');
    const sections = [
      (mayAbridge && changedRows(last.text, output)) || output,
      meanwhileSection(redact(meanwhile), output),
      ...notes,
      network ??
        (exitCode !== undefined &&
          terminal.notes.sandboxed &&
          this.sandbox.explain(call.scope, command, output, exitCode)),
      highlightLine(outcome.highlights, output),
      statusLine(outcome, circumstances),
    ];
    return {
      text: sections.filter(Boolean).join('\n'),
      outcome: outcomeOf(outcome, String(call.input.terminal || MAIN)),
      committed: () => {
        this.#committed.get(this.machines.linkTo(key))?.push(call.id);
        if (isScreen) this.#screens.set(key, { viewer, text: output });
        else this.#screens.delete(key);
      },
    };
  }

  unknownOutcome(key: string): AgtError {
    const screen = screenEnd(this.shells.lastScreen(key));
    return new AgtError(
      `The terminal was lost while this call ran, so its outcome is unknown. Check what it did before repeating it.${screen && ` The screen last showed:\n${screen}`}`,
    );
  }

  /** So that the model can be told what was running, should the host be lost. */
  #noteRunning({ scope }: ToolCall, { terminal }: WaitResult): void {
    const running = terminal.foreground && scope.redact(terminal.command ?? terminal.foreground.name).slice(0, 500);
    const row = running ? this.core.store.terminals.get(terminal.key) : undefined;
    if (row && row.running !== running) this.core.store.terminals.save({ ...row, running });
  }
}

/** A wait's output begins with the line that the last one ended on, if that line has grown. */
function continued(before: string, after: string): string {
  const lastLine = before.lastIndexOf('\n') + 1;
  return after.startsWith(before.slice(lastLine)) ? before.slice(0, lastLine) + after : `${before}\n${after}`.trimEnd();
}

/** Returns a function that stops listening. */
function onInterruptions({ stopped, steered }: ToolCall, onStop: () => void, onSteer: () => void): () => void {
  let grace: NodeJS.Timeout | undefined;
  const steer = () => {
    grace = setTimeout(onSteer, STEER_GRACE_MS);
  };
  stopped.addEventListener('abort', onStop);
  if (steered.aborted) steer();
  else steered.addEventListener('abort', steer);
  return () => {
    clearTimeout(grace);
    stopped.removeEventListener('abort', onStop);
    steered.removeEventListener('abort', steer);
  };
}
