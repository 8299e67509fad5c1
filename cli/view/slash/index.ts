import { UsageError } from '../../../base/errors.ts';
import { nearest } from '../../../base/nearest.ts';
import { describeResources } from '../../print/resources.ts';
import { out } from '../../print/style.ts';
import { documentOf } from '../draw/document.ts';
import { helpDocument } from '../draw/help.ts';
import { keyLabel } from '../draw/status.ts';
import { Pager } from '../pager.ts';
import { wrap } from '../text.ts';
import type { Context, SlashCommand } from './command.ts';
import { conversationCommands } from './conversation.ts';
import { leaveCommands } from './leave.ts';
import { workspaceCommands } from './workspace.ts';

export const commands: Record<string, SlashCommand> = {
  help: {
    summary: 'Keys and commands',
    run({ view }) {
      const rows = Object.entries(commands).map(([name, { argument = '', summary }]): [string, string] => [
        `/${name} ${argument}`,
        summary,
      ]);
      view.stage.push(new Pager(view, [{ title: 'Help', document: helpDocument(keyLabel(view.terminalKey), rows) }]));
    },
  },
  context: {
    summary: 'The instructions, skills, commands, hooks and servers that are loaded',
    async run({ view, lookAtSetup }) {
      const lines = describeResources(await lookAtSetup(), out, view.stage.tty.size.width - 4).split('\n');
      view.stage.push(new Pager(view, [{ title: 'Context', document: documentOf(lines, wrap) }]));
    },
  },
  ...conversationCommands,
  ...leaveCommands,
  ...workspaceCommands,
};

/** What other agents call the same commands. */
const aliases = new Map([
  ['clear', 'new'],
  ['exit', 'quit'],
]);

/** False if the text is a message, as "/tmp is full" is. */
export async function runSlashCommand(text: string, context: Context): Promise<boolean> {
  const [, typed, argument = ''] = /^\/([a-z]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  if (!typed) return false;
  const name = aliases.get(typed) ?? typed;
  const command = Object.hasOwn(commands, name) ? commands[name] : undefined;
  if (command) {
    if (argument && !command.argument) throw new UsageError(`/${name} takes nothing after it.`);
    const note = await command.run(context, argument);
    if (note !== undefined) context.view.say(note);
    return true;
  }
  // The daemon expands the person's own, and says so if one is broken.
  const own = (await context.lookAtSetup())
    .filter(({ kind }) => kind === 'command' || kind === 'skill')
    .map((each) => each.name);
  if (own.some((each) => `:${each}`.endsWith(`:${typed}`))) return false;
  const meant = nearest(name, [...Object.keys(commands), ...own]);
  if (argument && !meant) return false;
  throw new UsageError(`There is no /${name}. ${meant ? `Did you mean /${meant}?` : '/help lists the commands.'}`);
}
