import { type AutocompleteProvider, CombinedAutocompleteProvider, fuzzyFilter } from '@earendil-works/pi-tui';
import { UsageError } from '../../protocol/errors.ts';
import { efforts, modes } from '../../protocol/modes.ts';
import { nearest } from '../../protocol/nearest.ts';
import type { RunOptions } from '../../protocol/shapes/conversation.ts';
import { caller } from '../client/connect.ts';
import { plural } from '../print/format.ts';
import { diffDocument, diffStat, parseDiff } from './draw/diff.ts';
import { helpDocument } from './draw/help.ts';
import { keyLabel } from './draw/status.ts';
import { Pager } from './scenes/pager.ts';
import type { Session } from './state/session.ts';
import type { View } from './view.ts';

/** What a command acts on. */
interface Context {
  view: View;
  session: Session;
  limits: RunOptions;
  sideBySide: boolean;
}

interface SlashCommand {
  argument?: string;
  summary: string;
  choices?(view: View): Promise<readonly string[]> | readonly string[];
  /** May return a note for the person, or '' to take down one about its progress. */
  run(context: Context, argument: string): Promise<string | undefined> | Promise<void> | void;
}

const knownModels = async ({ link }: View) =>
  (await link.call('model.list', { caller: caller(), offline: true })).models.map(({ id }) => id);

/** A command that shows a setting, or changes it. */
function setting(name: 'model' | 'mode' | 'effort', summary: string, values?: readonly string[]): SlashCommand {
  return {
    argument: name.toUpperCase(),
    summary,
    choices: (view) => values ?? knownModels(view),
    async run({ view, session }, value) {
      const usage = `/${name} ${values?.join('|') ?? 'PROVIDER/MODEL'}`;
      if (!value) return `The ${name} is ${session.info[name] ?? 'the default'}. To change it: ${usage}`;
      if (values && !values.includes(value)) throw new UsageError(`There is no ${name} "${value}". Use ${usage}`);
      const options = { [name]: value };
      await view.link.call('conversation.configure', {
        conversation: session.id,
        options,
        caller: caller(),
      });
      return undefined;
    },
  };
}

const restoring = (method: 'workspace.undo' | 'workspace.redo', done: string, summary: string): SlashCommand => ({
  summary,
  async run({ view, session }) {
    const { files } = await view.link.call(method, { conversation: session.id });
    return `${done} the changes to ${plural(files.length, 'file')}: ${files.join(', ')}`;
  },
});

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
  model: setting('model', 'Change the model'),
  mode: setting('mode', 'Change what the agent may do unasked', modes),
  effort: setting('effort', 'Change how hard the model thinks', efforts),
  fork: {
    argument: 'MODEL...',
    summary: 'Give the latest task to other models too',
    choices: knownModels,
    async run(context, argument) {
      const models = argument.split(/\s+/).filter((word) => word && !['-m', '--model'].includes(word));
      if (models.length === 0) throw new UsageError('Name the models to fork to: /fork PROVIDER/MODEL');
      await context.view.link.call('conversation.fork', { conversation: context.session.id, models, caller: caller() });
      context.sideBySide = true;
      return '';
    },
  },
  diff: {
    summary: 'Show what this conversation changed',
    async run({ view, session }) {
      const lines = parseDiff((await view.link.call('workspace.diff', { conversation: session.id })).patch);
      if (lines.length === 0) return 'No file has changed.';
      view.stage.push(new Pager(view, `Changes ${diffStat(lines)}`, diffDocument(lines)));
      return undefined;
    },
  },
  undo: restoring('workspace.undo', 'Took back', "Take back the last run's file changes"),
  redo: restoring('workspace.redo', 'Put back', 'Put them back'),
  compact: {
    summary: 'Summarise the older part of the conversation',
    async run({ view, session }) {
      view.say('Summarising…');
      await view.link.call('conversation.compact', { conversation: session.id, caller: caller() });
      return '';
    },
  },
  resume: {
    summary: 'Carry on a run that did not finish',
    async run({ view, session, limits }) {
      await view.link.call('conversation.resume', { conversation: session.id, options: limits, caller: caller() });
    },
  },
  quit: { summary: 'Detach', run: ({ view }) => view.stage.leave() },
};

/** False if the text is a message, as "/tmp is full" is. */
export async function runSlashCommand(text: string, context: Context): Promise<boolean> {
  const [, name, argument = ''] = /^\/([a-z]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  if (!name) return false;
  const command = Object.hasOwn(commands, name) ? commands[name] : undefined;
  if (command) {
    if (argument && !command.argument) throw new UsageError(`/${name} takes nothing after it.`);
    const note = await command.run(context, argument);
    if (note !== undefined) context.view.say(note);
    return true;
  }
  const meant = nearest(name, Object.keys(commands));
  if (argument && !meant) return false;
  throw new UsageError(`There is no /${name}. ${meant ? `Did you mean /${meant}?` : '/help lists the commands.'}`);
}

/** Completes slash commands, their arguments, and paths in the workspace. */
export function completions(view: View, workspace: string): AutocompleteProvider {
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
  return new CombinedAutocompleteProvider(listed, workspace);
}
