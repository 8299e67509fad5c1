import type { TerminalRow } from '../../storage/terminals.ts';
import type { Core } from '../core/core.ts';

const names = (rows: TerminalRow[]) => rows.map(({ name }) => name).join(', ');

/**
 * Tells the model, once, about shells that are `gone`: lost with an earlier host, or ended by this `host` when idle.
 */
export function reportLostShells(
  { store, conversations }: Core,
  conversation: string,
  gone: TerminalRow[],
  host?: string,
): void {
  if (gone.length === 0) return;
  const lost = gone.filter((row) => row.host !== host);
  const idle = gone.filter((row) => row.host === host);
  const sentences = [
    lost.length > 0 && `The terminals were lost (a reboot, or the pty host or its container ended): ${names(lost)}.`,
    idle.length > 0 && `Unused shells were ended: ${names(idle)}.`,
    'Each gets a new shell in its last directory, with its exported variables, though secrets may be missing.',
    'Other variables, functions and background jobs are gone.',
    ...lost.map(({ name, running }) => running && `${name} was running \`${running}\`; its outcome is unknown.`),
  ];
  const text = sentences.filter(Boolean).join(' ');
  conversations.append(
    conversation,
    [{ type: 'notice', kind: 'terminal', level: 'info', for_model: true, text }],
    () => {
      for (const row of gone) store.terminals.save({ ...row, host: null, running: null });
    },
  );
}
