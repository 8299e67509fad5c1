import * as z from 'zod';
import { Caller, reference } from '../shapes/conversation.ts';
import { Colours, Frame, StyledLine, TerminalInfo } from '../shapes/terminal.ts';
import { event, method, nothing } from './define.ts';

const terminal = z.string().describe("`ID`, `ID:NAME`, or the name of a person's own terminal");
const size = z.object({ cols: z.int().min(2).max(1000), rows: z.int().min(1).max(1000) });

export const terminalMethods = {
  'terminal.list': method(
    'Terminals, or those of one conversation.',
    { conversation: reference.optional() },
    z.array(TerminalInfo),
  ),
  'terminal.get': method('Looks one up.', { terminal }, TerminalInfo),
  'terminal.create': method(
    "Opens a person's own terminal, with their shell or `command`.",
    { name: z.string(), command: z.array(z.string()).optional(), size: size.optional(), caller: Caller },
    TerminalInfo,
  ),
  'terminal.close': method('Ends it and every process in it.', { terminal, caller: Caller }, nothing),
  'terminal.read': method(
    'The screen as text, or the last `lines` with the scrollback.',
    { terminal, lines: z.int().positive().optional() },
    z.object({ text: z.string() }),
  ),
  'terminal.send': method(
    "A person's keystrokes, with the escapes of `write_terminal`.",
    { terminal, input: z.string(), caller: Caller },
    nothing,
  ),
  'terminal.attach': method(
    'A person has come to this terminal: ssh-agent forwarding follows their login, and a shell that is gone starts again. It neither resizes nor holds up the agent.',
    {
      terminal,
      caller: Caller,
      rerun: z.boolean().optional().describe('start its `rerun` command in place of a shell'),
    },
    TerminalInfo,
  ),
  'terminal.frame': method(
    'The screen. With `since`, waits until it differs from that version and gives the changed rows, so a slow viewer skips frames.',
    { terminal, since: z.number().optional() },
    Frame,
  ),
  'terminal.scrollback': method(
    'Lines above the screen, oldest first, the last of them `skip` lines above it.',
    { terminal, skip: z.int().nonnegative(), count: z.int().positive().max(2000) },
    z.array(StyledLine),
  ),
  'terminal.input': method(
    "A person's raw keys. The terminal takes the size of whoever typed last.",
    {
      terminal,
      data: z.string(),
      binary: z.boolean().optional().describe('`data` is Latin-1 bytes'),
      colours: Colours.optional(),
      size: size.optional(),
    },
    nothing,
  ),
  'terminal.clipboard': method(
    'What a program there last wrote to the clipboard, in base64.',
    { terminal },
    z.string(),
  ),
  'shell.start': method(
    "Runs a command as the person, in a conversation's directory, in a terminal that no list shows. It ends when this connection closes.",
    { conversation: reference, command: z.string().min(1).max(100_000), size, caller: Caller },
    TerminalInfo,
  ),
  'shell.finish': method(
    'Waits for that command, and closes its terminal. Unless it is `hidden`, the model is told the result.',
    { terminal, hidden: z.boolean().optional() },
    z.object({ output: z.string().describe('redacted'), exit_code: z.number().nullable() }),
  ),
  'terminal.take': method(
    "Takes the keyboard, and starts the shell if there is none. The agent's input waits until `terminal.release`, or until this connection closes. Call it again to resize.",
    { terminal, size, caller: Caller },
    TerminalInfo,
  ),
  'terminal.release': method('Hands the keyboard back.', { terminal }, nothing),
};

export const terminalEvents = {
  'own-terminals.changed': event("One of a person's own terminals did. It reaches those who watch everything.", {}),
  'terminals.changed': event("One of a conversation's terminals opened, closed or changed state.", {
    conversation: z.string(),
  }),
};
