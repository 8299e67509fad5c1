// What the daemon and the pty host say to each other. A new daemon will meet an old host, so this only ever grows.
import type { Environment } from '../base/environment.ts';
import type { Colours, Frame, ProgramStatus, StyledLine, TerminalInfo } from './shapes/terminal.ts';

export interface Size {
  cols: number;
  rows: number;
}

/** Holds a terminal's directory, in the environment of every process that it starts. */
export const TERMINAL_MARKER = '_AGT_TERMINAL';

/** The files in a terminal's directory that both sides know. */
export const terminalFiles = (dir: string) => ({
  /** The shell may read this directory, and write `scratch`. */
  scripts: `${dir}/scripts`,
  rc: `${dir}/scripts/rc`,
  staged: `${dir}/scripts/staged`,
  scratch: `${dir}/scratch`,
  /** The shell appends `export -p` and a NUL at every prompt. It is unlinked as soon as the shell has it open. */
  exports: `${dir}/scratch/exports`,
  lastScreen: `${dir}/last-screen`,
});

/** Why a command is refused, by whichever side finds out first. */
export function inTheWay(terminal: HostTerminal): string {
  const program = programOf(terminal) ?? 'A program';
  const cause =
    terminal.notes.dialect && !terminal.prompted
      ? `The shell's start-up files have left ${program} in the foreground, without agt's prompt hooks`
      : `${program} is in the foreground`;
  return `${cause}, so the command did not run. Type to it with write_terminal (\\u0003 interrupts), wait with read_terminal, or name another terminal.`;
}

export interface TerminalSpec {
  key: string;
  dir: string;
  argv: string[];
  env: Environment;
  /** Where to start `argv`. */
  cwd: string;
  size: Size;
  /** For a shell that prints marks: the token in them, and the line that runs the staged file. */
  marks?: { token: string; trigger: string };
  /** For a host in a container, which makes `dir` itself: the text of the shell's rc. */
  rc?: string;
  /** A person's own: it is never ended for being idle, and what left its session is not hunted down. */
  personal: boolean;
  /** Kept for the daemon, which may be another by the time it asks. */
  notes: { sandboxed: boolean; terms?: string; path: string; root: string; dialect: string | null };
}

/** What commands did to the exported variables. Null is one that was unset. */
export type Exports = Record<string, string | null>;

export interface HostTerminal extends Size {
  key: string;
  notes: TerminalSpec['notes'];
  state: TerminalInfo['state'];
  pid: number;
  tty: string;
  /** Whether the shell has come to a prompt yet. Before that, `cwd` and `exports` are not its own word. */
  prompted: boolean;
  cwd: string;
  exports: Exports;
  /** What people typed at its password prompts, for the daemon to hide elsewhere too. Never stored. */
  secrets?: string[];
  /** `id` tells this run of the program from any other. Null at the shell's prompt. */
  foreground: { name: string; id: string } | null;
  /** The process that waits for the keyboard, where that can be seen: vim, when `foreground` is git. */
  waiter?: string;
  /** The TCP ports that the foreground job listens on, if any. */
  ports?: number[];
  status?: ProgramStatus;
  /** The agent's command, while it runs. */
  command: string | null;
  exitCode: number | null;
  /** The agent's command has ended, and the agent does not know yet. */
  endUnread: boolean;
  /** Advanced by prompts, changes of the foreground and a person's keys. */
  epoch: number;
  /** Advanced by each key that ends a line, and so tells one question of a program from the next. */
  question: number;
  /** Who ended the last line. */
  answeredBy: 'person' | 'agent';
}

/** The name of the program that has the keyboard. */
export const programOf = ({ waiter, foreground }: HostTerminal): string | undefined => waiter ?? foreground?.name;

export interface Excerpt {
  /** All of it, or its head if `cut`. */
  text: string;
  cut?: {
    tail: string;
    /** Of the whole, in characters. */
    length: number;
    /** Holds the text, for the daemon to move. Absent if it could not be written. */
    file?: string;
    /** The file holds only the end, and `length` is an estimate. */
    overflowed: boolean;
  };
}

/** Text that stands out by reverse video or a background. `row` counts from 1. */
export interface Highlight {
  row: number;
  text: string;
}

export interface WaitResult {
  status: 'ended' | 'input' | 'secret' | 'running' | 'idle';
  output: Excerpt;
  terminal: HostTerminal;
  exitCode?: number;
  /** From 1. Given when the output is a full-screen program's screen. */
  cursor?: { row: number; column: number };
  highlights?: Highlight[];
  /** The end of what was printed before this call, and that no result has shown. */
  meanwhile?: string;
  /** The wait ended because the program is an idle server. */
  listening?: boolean;
  /** Only from `rejoin`: the results of the call's earlier waits. */
  previous?: WaitResult[];
  /** The line that the cursor is on. */
  prompt?: string;
  matched?: boolean;
  /** That it waits was inferred from quiet, not seen. */
  guessed?: boolean;
  /** The exit code of an earlier command, whose end nobody had read. */
  earlier?: number;
  /** The keys were not typed, because the command that they were meant for had ended. */
  untyped?: boolean;
  /** The program ended while the keys were being typed, and the rest were dropped. */
  partlyTyped?: boolean;
  /** A typed line was longer than the tty takes. */
  overlong?: boolean;
  /** That limit, in bytes. A host of 0.1 does not say, and runs on Linux. */
  lineLimit?: number;
}

export interface Wait {
  key: string;
  /** The tool call. Its outcome is kept, for a daemon that asks again. */
  call: number;
  /** Calls whose results the daemon has stored. */
  committed: number[];
  timeoutMs: number;
  until?: string;
  /** A question for a secret that does not end the wait, since the daemon knows of it. */
  known?: number;
}

/** What the processes of a call's terminal did. Times are in milliseconds since the epoch. */
export interface CallTrace {
  /** The periods in which they are known to have written nothing to disk. */
  quiet: [number, number][];
  /** When the command ended, if it has. */
  ended?: number;
}

export interface Inspection {
  terminal: HostTerminal;
  screen: string;
  /** The line that the cursor is on. */
  prompt?: string;
  cursor: { row: number; column: number };
  fullScreen: boolean;
  /** Whether anything runs besides the shell. True where that cannot be seen. */
  busy: boolean;
}

type Method<Params, Result = null> = { params: Params; result: Result };
type Key = { key: string };

export interface HostApi {
  methods: {
    /** `lastCall` is the highest id that a call so far can have. */
    hello: Method<{ lastCall: number }, { id: string; pid: number; terminals: HostTerminal[] }>;
    /** A terminal that has exited is started again, on the same screen. */
    open: Method<TerminalSpec, HostTerminal>;
    /** Looks afresh at what each one is doing. */
    list: Method<{ keys?: string[] }, HostTerminal[]>;
    inspect: Method<Key, Inspection>;
    /** Stages `script` and has the shell run it, if the shell is at its prompt in `cwd`. */
    run: Method<Wait & { script: string; nonce: string; command: string; cwd: string; size?: Size }, WaitResult>;
    type: Method<Wait & { keys: string; epoch?: number }, WaitResult>;
    wait: Method<Wait, WaitResult>;
    /** The screen or the last `lines`, with the present status. */
    look: Method<Wait & { lines?: number }, WaitResult>;
    /** `unseen` means that the call never reached a terminal; `unknown`, that this host cannot tell. */
    rejoin: Method<Wait, WaitResult | 'unseen' | 'unknown'>;
    /** Null for a call that typed nothing, or is long past. A host of 0.2 lacks this method. */
    trace: Method<{ call: number }, CallTrace | null>;
    /** Ends a call's wait now, or after Ctrl+C has had a moment to work. */
    cut: Method<{ call: number; interrupt: boolean }>;
    secret: Method<Key & { secret: string; question: number }>;
    /** A person's keys. */
    input: Method<Key & { data: string; binary?: boolean; size?: Size; colours?: Colours }>;
    clipboard: Method<Key, string>;
    text: Method<Key & { lines?: number }, string>;
    frame: Method<Key & { since?: number }, Frame>;
    scrollback: Method<Key & { skip: number; count: number }, StyledLine[]>;
    close: Method<Key>;
    /** Closes every terminal, then exits. */
    stop: Method<object>;
  };
  events: {
    changed: HostTerminal;
    closed: Key;
  };
}
