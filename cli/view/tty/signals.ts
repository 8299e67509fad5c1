// What the view says to the person's terminal besides drawing.
import { visibleLine } from '../../../base/visible.ts';
import type { ProgramStatus } from '../../../protocol/shapes/terminal.ts';

const MAX_MESSAGE = 200;
const PALETTE = Array.from({ length: 16 }, (_, index) => `4;${index}`);

const osc = (body: string) => `\x1b]${body}\x1b\\`;

export const colourQueries = ['10', '11', '12', ...PALETTE].map((name) => osc(`${name};?`)).join('');

/** OSC 7501. Without a status, takes back the last. */
export function statusReport(status: ProgramStatus | undefined): string {
  if (!status) return osc('7501;state=clear');
  const { state, kind, message } = status;
  const text = message && btoa(Buffer.from(message.slice(0, MAX_MESSAGE)).toString('latin1'));
  return osc(
    `7501;${[`state=${state}`, 'app=agt', kind && `kind=${kind}`, text && `msg=${text}`].filter(Boolean).join(':')}`,
  );
}

/** A terminal cannot be asked which kind it shows, so this goes by its name. tmux and screen pass on only the bell. */
export function notification(text: string, env = process.env): string {
  const body = visibleLine(text).slice(0, MAX_MESSAGE);
  const terminal = env.TMUX || env.STY ? '' : `${env.TERM} ${env.TERM_PROGRAM} ${env.LC_TERMINAL}`;
  if (/kitty/i.test(terminal)) return osc(`99;;agt: ${body}`);
  if (/iterm|wezterm/i.test(terminal)) return osc(`9;agt: ${body}`);
  if (/ghostty|warp|rxvt|foot/i.test(terminal)) return osc(`777;notify;agt;${body.replaceAll(';', ',')}`);
  return '\x07';
}

export const clipboardWrite = (base64: string): string => osc(`52;c;${base64}`);
