import { type AutocompleteProvider, CombinedAutocompleteProvider, fuzzyFilter } from '@earendil-works/pi-tui';
import { UsageError } from '../../../base/errors.ts';
import { nearest } from '../../../base/nearest.ts';
import { visibleLine } from '../../../base/visible.ts';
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

const commands: Record<string, SlashCommand> = {
  help: {
    summary: 'Keys and commands',
    run({ view }) {
      const rows = Object.entries(commands).map(([name, { argument = '', summary }]): [string, string] => [
        `/${name} ${argument}`,
        summary,
      ]);
      view.stage.push(new Pager(view, 'Help', helpDocument(keyLabel(view.terminalKey), rows)));
    },
  },
  context: {
    summary: 'The instructions, skills, commands, hooks and servers that are loaded',
    async run({ view, lookAtSetup }) {
      const lines = describeResources(await lookAtSetup(), out, view.stage.tty.size.width - 4).split('\n');
      view.stage.push(
        new Pager(
          view,
          'Context',
          documentOf(lines, (line, width) => wrap(line, width)),
        ),
      );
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

/** Other agents have taught people to write @path, which pi-tui would complete only through `fd`. */
const withoutMentions = (line: string) => line.replace(/(?<=^|\s)@/g, ' ');

/** Completes slash commands, their arguments, and paths in the workspace of the moment. */
export function completions(context: Context): AutocompleteProvider {
  const { view } = context;
  const complete = async ({ choices }: SlashCommand, typed: string) => {
    const before = typed.slice(0, typed.lastIndexOf(' ') + 1);
    const word = typed.slice(before.length);
    const all = await Promise.resolve(choices?.(view) ?? []).catch((): string[] => []);
    // With the word complete, Enter should run the command rather than pick from a list.
    if (all.includes(word)) return null;
    return fuzzyFilter([...all], word, String).map((choice) => ({ value: before + choice, label: choice }));
  };
  const listed = Object.entries(commands).map(([name, command]) => ({
    name,
    description: command.summary,
    getArgumentCompletions: (typed: string) => complete(command, typed),
  }));
  const own = () =>
    context.resources
      .filter(({ hint, name }) => hint !== undefined && !Object.hasOwn(commands, name))
      .map(({ name, hint, detail }) => ({
        name: visibleLine(name),
        description: visibleLine(`${hint} ${detail}`.trim()),
      }));
  const here = () => new CombinedAutocompleteProvider([...listed, ...own()], context.session.info.workspace);
  return {
    getSuggestions: (lines, line, column, options) =>
      here().getSuggestions(options.force ? lines.map(withoutMentions) : lines, line, column, options),
    applyCompletion: (...args) => here().applyCompletion(...args),
    shouldTriggerFileCompletion: (...args) => here().shouldTriggerFileCompletion(...args),
  };
}
