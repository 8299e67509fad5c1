import * as z from 'zod';

const ProgramStatus = z
  .object({
    state: z.enum(['idle', 'working', 'blocked', 'done', 'error']),
    app: z.string().optional(),
    kind: z.string().optional().describe('what blocks it: `permission`, `question` or `auth`'),
    message: z.string().optional(),
  })
  .meta({ id: 'ProgramStatus', description: 'what a program has last said of itself, by OSC 7501' });
export type ProgramStatus = z.infer<typeof ProgramStatus>;

export const Colours = z
  .record(z.string().regex(/^(1[012]|4;\d{1,3})$/), z.string().regex(/^rgba?:[\da-fA-F/]{5,19}$/))
  .describe("the person's terminal's answers to OSC 10, 11, 12 and `4;N`");
export type Colours = z.infer<typeof Colours>;

export const TerminalInfo = z
  .object({
    name: z.string(),
    conversation: z.string().nullable().describe("null for a person's own"),
    address: z.string().describe('names it in other methods: `ID:NAME`, or `NAME`'),
    state: z.enum(['idle', 'running', 'input', 'secret', 'exited']),
    pid: z.number().nullable(),
    cwd: z.string(),
    foreground: z.string().nullable(),
    ports: z.array(z.number()).optional().describe('the TCP ports that the foreground program listens on, if any'),
    status: ProgramStatus.optional(),
    rerun: z.array(z.string()).optional().describe('the command that it was made with, if a reboot has ended that'),
    cols: z.number(),
    rows: z.number(),
  })
  .meta({ id: 'Terminal' });
export type TerminalInfo = z.infer<typeof TerminalInfo>;

export const StyledLine = z
  .array(z.tuple([z.string(), z.string()]))
  .meta({ id: 'StyledLine', description: 'runs of `[text, SGR parameters]`; the text holds no control character' });
export type StyledLine = z.infer<typeof StyledLine>;

export const Frame = z
  .object({
    version: z.number().describe('pass it as `since` to get the next frame'),
    cols: z.number(),
    rows: z.number(),
    lines: z.array(z.tuple([z.number(), StyledLine])).describe('`[row, line]` for each row that changed'),
    cursor: z.object({
      x: z.number(),
      y: z.number(),
      visible: z.boolean(),
      shape: z.number().optional().describe('as in DECSCUSR; 0 is the default'),
    }),
    bells: z.number().optional().describe('how often the bell has rung'),
    copies: z.number().optional().describe('how often a program has written to the clipboard'),
    modes: z.object({
      alternate: z.boolean(),
      application_cursor: z.boolean(),
      application_keypad: z.boolean(),
      bracketed_paste: z.boolean(),
      mouse: z.enum(['none', 'x10', 'vt200', 'drag', 'any']),
      sgr_mouse: z.boolean(),
    }),
    scrollback: z.number().describe('lines above the screen'),
    exited: z.boolean(),
  })
  .meta({ id: 'Frame' });
export type Frame = z.infer<typeof Frame>;

export const Port = z.int().min(1).max(65535);

const Forward = z
  .object({ port: Port.describe('in the sandbox'), local: Port.describe("on this machine's 127.0.0.1") })
  .meta({ id: 'Forward' });
export type Forward = z.infer<typeof Forward>;

export const SandboxPorts = z
  .object({ forwards: z.array(Forward), listening: z.array(Port).describe('those with a server, forwarded or not') })
  .meta({ id: 'SandboxPorts' });
export type SandboxPorts = z.infer<typeof SandboxPorts>;
