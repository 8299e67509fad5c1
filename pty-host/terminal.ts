import { EventEmitter } from 'node:events';
import { basename } from 'node:path';
import { attempt } from '../base/errors.ts';
import { visible } from '../base/visible.ts';
import { type Excerpt, type HostTerminal, type Size, type TerminalSpec, terminalFiles } from '../protocol/host.ts';
import { readProcLink } from '../system/proc.ts';
import { ExportLog } from './exports.ts';
import { type Mark, MarkScanner } from './marks.ts';
import { Jobs } from './os/jobs.ts';
import { Pty } from './os/pty.ts';
import { Workload } from './os/workload.ts';
import { Reader } from './reader.ts';
import { Batcher } from './screen/batcher.ts';
import { Frames } from './screen/frames.ts';
import { Screen } from './screen/screen.ts';
import { Throttle } from './screen/throttle.ts';
import { Secrets } from './secrets.ts';
import type { Seen } from './seen.ts';

/** `between` is from a command's end to the next prompt. A program that prints no marks is always `running`. */
type Phase = 'starting' | 'prompt' | 'running' | 'between' | 'exited';

/** A longer command is abridged on the screen, so that it does not push its own output's context away. */
const MAX_SHOWN = 4000;
const endsLine = /[\r\n\x03\x04]/;

/** A program on a pty, its screen, and what its shell's marks say that it is doing. */
export class Terminal extends EventEmitter<{ activity: []; phase: [] }> {
  readonly pty: Pty;
  readonly jobs: Jobs;
  readonly frames: Frames;
  readonly secrets: Secrets;
  readonly reader: Reader;
  phase: Phase;
  cwd: string;
  exitCode: number | null = null;
  epoch: number;
  question: number;
  /** What the program was last seen to wait for. */
  wants: 'input' | 'secret' | undefined;
  seen: Seen;
  /** The agent's command, from when it is typed until it ends. */
  staged: { nonce: string; command: string } | undefined;
  /** The output and exit code of a followed command that has ended, held until the agent reads them. */
  ended: { output: Excerpt; code: number; staged: boolean } | undefined;
  /** Whether the agent follows the command that runs, or that its keys are about to start. */
  followed = false;
  /** Whether the prompt may hold a half-typed line. */
  dirty = false;
  /** Whether the agent's last key was a colon, in which case a colon at the cursor is not a password prompt. */
  typedColon = false;
  activeAt = performance.now();
  /** Whether keys were typed and nothing has been printed since. */
  unanswered = false;

  readonly #screen: Screen;
  readonly #batcher: Batcher;
  readonly #exports: ExportLog | undefined;
  #nonce = '';
  #prompted = false;
  /** Whether no key has been typed since the prompt, so that whatever follows it is not an echo. */
  #untouchedPrompt = false;
  /** Whether the command that ended last was the agent's. */
  #afterAgent = false;
  #interruptOnStart = false;
  #commands = 0;
  #lastKey: string | undefined;
  #foregroundId: string | undefined;
  #answeredBy: HostTerminal['answeredBy'] = 'agent';

  /** `allSecrets` are those of every terminal. `previous` has exited, and hands on its screen. */
  constructor(
    readonly spec: TerminalSpec,
    readonly allSecrets: Secrets,
    previous?: Terminal,
  ) {
    super();
    this.setMaxListeners(0);
    this.phase = spec.marks ? 'starting' : 'running';
    this.cwd = spec.env.PWD ?? spec.cwd;
    // Start from the clock, so that an approval for an earlier shell's epoch never matches this one.
    this.epoch = this.question = Date.now() * 1000;
    this.#screen = previous?.screen ?? new Screen(spec.size);
    this.frames = previous?.frames ?? new Frames(this.#screen);
    this.secrets = previous?.secrets ?? new Secrets(allSecrets);
    this.reader = new Reader(this, spec.dir);
    this.#batcher = new Batcher((data) => {
      this.#screen.write(data);
      this.frames.changed();
    });
    if (spec.marks && !spec.personal) this.#exports = new ExportLog(terminalFiles(spec.dir).exports);
    const print = (data: Buffer) => this.#batcher.push(data, this.activeAt);
    const scanner = spec.marks && new MarkScanner(spec.marks.token, print, (mark) => this.#onMark(mark));
    const onData = (data: Buffer) => {
      this.unanswered = false;
      this.#touch();
      if (scanner) scanner.push(data);
      else print(data);
    };
    const throttle = new Throttle({
      push: onData,
      flush: () => this.#batcher.flush(),
      setPaused: (paused) => this.pty.setPaused(paused),
    });
    this.pty = new Pty(
      { ...spec, size: this.#screen.size },
      { onData: (data) => throttle.push(data), onExit: (code) => throttle.afterOutput(() => void this.#onExit(code)) },
    );
    this.jobs = new Jobs(this.pty.pid);
    this.seen = { workload: new Workload(this.jobs) };
    this.#screen.reply = (data) => attempt(() => this.pty.write(Buffer.from(data)));
    if (previous) this.#screen.restore();
    this.frames.changed(false);
  }

  /** The screen, after flushing any batched output to it. */
  get screen(): Screen {
    this.#batcher.flush();
    return this.#screen;
  }

  get quietMs(): number {
    return performance.now() - this.activeAt;
  }

  /** A mark can be forged, so this also asks the kernel who has the keyboard. */
  get atPrompt(): boolean {
    return this.phase === 'prompt' && !this.staged && this.jobs.shellInForeground;
  }

  /** Whether anything runs besides the shell and its sandbox. */
  get busy(): boolean {
    return this.phase === 'prompt' && !this.staged ? this.jobs.any : this.phase !== 'exited';
  }

  write(data: Buffer, by: HostTerminal['answeredBy']): void {
    const keys = data.toString();
    // Defer Ctrl+C until the staged command starts, or the tty would discard all or part of the trigger.
    if (keys === '\x03' && this.staged && !this.#nonce && !this.#interruptOnStart) {
      this.#interruptOnStart = true;
      return;
    }
    this.leavePrompt(by);
    // The tty discards its pending input on Ctrl+C, so discard the queue that feeds it too.
    if (keys === '\x03') this.pty.dropQueued();
    this.pty.write(data);
    if (by === 'person') this.epoch++;
    if (by === 'person' && this.wants === 'secret') this.secrets.type(keys);
    if (!this.staged) this.dirty = true;
    if (endsLine.test(keys)) {
      this.question++;
      this.#answeredBy = by;
      this.wants = undefined;
    }
    this.#lastKey = keys.at(-1);
    this.typedColon = by === 'agent' && /: *$/.test(keys);
    this.unanswered = true;
    this.frames.keyTyped();
    this.#touch();
  }

  /** Sets aside what background jobs have printed at the prompt, before keys are echoed among it. */
  leavePrompt(by: HostTerminal['answeredBy']): void {
    const { personal } = this.spec;
    if (this.#untouchedPrompt && (by === 'agent' || !personal)) this.reader.setAsideUnread(personal);
    this.#untouchedPrompt = false;
  }

  /**
   * For a shell whose start-up files have left a program waiting for keys, as `exec zsh` does. It counts as a running
   * command from now on, and ends as one if the shell's prompt comes after all.
   */
  abandonStart(): void {
    if (this.phase === 'starting') this.#enter('running');
  }

  resize(size: Size): void {
    if (this.phase === 'exited') return;
    this.screen.resize(size);
    this.pty.resize(size);
    this.frames.changed();
  }

  describe(): HostTerminal {
    const { key, notes, marks } = this.spec;
    const running = this.phase === 'running' || (this.staged !== undefined && this.phase !== 'exited');
    const foreground = running ? this.#foreground() : null;
    if (foreground?.id !== this.#foregroundId) this.epoch++;
    this.#foregroundId = foreground?.id;
    if ((!marks || !this.#prompted) && running) this.cwd = readProcLink(`${this.pty.pid}/cwd`) ?? this.cwd;
    return {
      key,
      notes,
      state: this.phase === 'exited' ? 'exited' : running ? (this.wants ?? 'running') : 'idle',
      pid: this.pty.pid,
      tty: this.pty.path,
      prompted: this.#prompted,
      cwd: this.cwd,
      exports: this.#exports?.changes ?? {},
      secrets: this.secrets.known,
      foreground,
      waiter: running && this.wants ? this.seen.waiter?.name : undefined,
      ports: running && this.seen.workload.ports.length > 0 ? this.seen.workload.ports : undefined,
      status: this.#screen.emulator.signals.status,
      command: this.staged?.command.slice(0, MAX_SHOWN) ?? null,
      exitCode: this.exitCode,
      endUnread: this.ended !== undefined,
      epoch: this.epoch,
      question: this.question,
      answeredBy: this.#answeredBy,
      ...this.#screen.size,
    };
  }

  #foreground(): NonNullable<HostTerminal['foreground']> {
    const leader = this.jobs.leader();
    if (leader) {
      // A builtin such as `read` runs in the shell's own process, so the command count tells one from the next.
      const turn = this.jobs.isShell(leader) ? `:${this.#commands}` : '';
      return { name: leader.name, id: `${leader.pid}:${leader.started}${turn}` };
    }
    const name = this.staged?.command.trim().split(/\s/)[0] ?? this.pty.foregroundName() ?? this.spec.argv[0] ?? '';
    return { name: basename(name), id: `${this.pty.pid}:${this.#commands}` };
  }

  #touch(): void {
    this.activeAt = performance.now();
    this.emit('activity');
  }

  #onMark({ kind, nonce, code, cwd }: Mark): void {
    if (kind === 'B' && (this.phase === 'starting' || this.phase === 'between')) this.#onPrompt();
    else if (kind === 'C' && (nonce ? nonce === this.staged?.nonce : this.phase === 'prompt')) this.#onStart(nonce);
    else if (kind === 'P') this.cwd = cwd || this.cwd;
    else if (kind === 'D' && nonce === this.#nonce) {
      this.cwd = cwd || this.cwd;
      if (this.phase === 'running' || this.#interruptOnStart) this.#finish(code);
      attempt(() => this.#exports?.update());
      this.#enter('between');
    }
  }

  #onPrompt(): void {
    this.jobs.findShell();
    if (!this.followed) {
      // A job may print between the agent's command and the prompt. A person's prompt can have such lines of its own.
      if (this.#afterAgent && !this.spec.personal) this.reader.setAsideUnread(false);
      this.reader.markRead();
    }
    this.#prompted = true;
    this.#enter('prompt');
  }

  #onStart(nonce: string): void {
    const { staged, spec, screen } = this;
    this.#nonce = nonce;
    this.#commands++;
    if (nonce && staged && spec.marks) {
      const abridged = staged.command.length > MAX_SHOWN ? `${staged.command.slice(0, MAX_SHOWN)} …` : staged.command;
      screen.replaceEntered(spec.marks.trigger, visible(abridged.trimEnd()));
    }
    if (this.#lastKey === '\r') this.dirty = false;
    if (nonce || !staged) this.reader.markRead();
    screen.beginCommand();
    screen.emulator.signals.status = undefined;
    this.#enter('running');
    if (nonce && this.#interruptOnStart) this.write(Buffer.from('\x03'), 'agent');
  }

  #finish(code: number): void {
    const { staged, screen } = this;
    screen.emulator.signals.endProgram();
    if (staged || !this.spec.personal) {
      screen.restore();
      this.pty.resize(screen.size);
    }
    if (staged) this.pty.dropQueued();
    if (this.followed) {
      const output = this.reader.take();
      // Keys typed at the prompt can start one command after another.
      const before = this.ended && !this.ended.output.cut && !output.cut ? this.ended.output.text : '';
      if (before) output.text = `${before}\n${output.text}`.trimEnd();
      this.ended = { output, code, staged: staged !== undefined };
    }
    if (staged) this.followed = false;
    this.#afterAgent = staged !== undefined;
    this.exitCode = code;
    this.staged = undefined;
    this.#nonce = '';
    this.#interruptOnStart = false;
  }

  #onExit(code: number): void {
    // Follow a shell that exits during start-up, so that its error message reaches the agent.
    if (this.phase === 'starting') this.followed = true;
    this.#finish(code);
    attempt(() => this.#exports?.update());
    attempt(() => this.#exports?.close());
    this.frames.changed(true);
    this.#enter('exited');
  }

  #enter(phase: Phase): void {
    this.phase = phase;
    this.wants = undefined;
    this.seen = { workload: new Workload(this.jobs) };
    this.#untouchedPrompt = phase === 'prompt' && !this.staged;
    this.epoch++;
    this.frames.changed();
    this.emit('phase');
  }
}
