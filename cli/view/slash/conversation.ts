import { UsageError } from '../../../base/errors.ts';
import type { ModelInfo } from '../../../protocol/methods/models.ts';
import { efforts, modes } from '../../../protocol/modes.ts';
import { caller } from '../../client/connect.ts';
import { handle, tokens } from '../../print/format.ts';
import { confirm, pick } from '../picker.ts';
import { labelOf } from '../state/board.ts';
import { copy } from '../tty/clipboard.ts';
import type { View } from '../view.ts';
import { knownModels, type SlashCommand } from './command.ts';

async function pickModel(view: View, current: string): Promise<string | undefined> {
  const { models } = await view.stage.holdInput(view.link.call('model.list', { caller: caller() }));
  const describe = ({ context, input_price, output_price }: ModelInfo) =>
    [context && `${tokens(context)} context`, input_price !== null && `$${input_price} in, $${output_price} out`]
      .filter(Boolean)
      .join(' · ');
  const others = models
    .filter(({ id }) => id !== current)
    .map((model) => ({ label: model.id, detail: describe(model), value: model.id }));
  return pick(view, {
    title: 'Model',
    items: [{ label: current, detail: 'in use', value: current }, ...others],
    other: (typed) => (/^\S+\/\S+$/.test(typed) ? { label: typed, detail: 'as typed', value: typed } : undefined),
  });
}

/** A command that shows a setting, or changes it. */
function setting(name: 'model' | 'mode' | 'effort', summary: string, values?: readonly string[]): SlashCommand {
  return {
    argument: name.toUpperCase(),
    summary,
    choices: (view) => values ?? knownModels(view),
    async run({ view, session }, given) {
      const value = given || (name === 'model' ? await pickModel(view, session.info.model) : '');
      if (value === undefined) return undefined;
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

export const conversationCommands: Record<string, SlashCommand> = {
  model: setting('model', 'Change the model'),
  mode: setting('mode', 'Change what the agent may do unasked', modes),
  effort: setting('effort', 'Change how hard the model thinks', efforts),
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
  new: {
    summary: 'Start another conversation here; this one stays',
    async run(context) {
      const { info, unused } = context.session;
      if (unused) return 'This conversation is still new.';
      const { creation } = context.family;
      await context.create({
        workspace: info.origin ?? info.workspace,
        // Its mode may have been chosen with a copy in mind.
        copy: info.origin !== null,
        tools: creation?.tools,
        options: { ...creation?.options, model: info.model, mode: info.mode, effort: info.effort ?? undefined },
        ephemeral: true,
        caller: caller(),
      });
      return `\`agt attach ${handle(info)}\` goes back to the last one.`;
    },
  },
  stop: {
    summary: 'Stop the run',
    async run({ view, session }) {
      await view.link.call('conversation.stop', { conversation: session.id });
    },
  },
  rename: {
    argument: 'NAME',
    summary: 'Name this conversation',
    async run({ view, session }, name) {
      if (!name) throw new UsageError('Give the name, as in /rename login-bug.');
      await view.link.call('conversation.rename', { conversation: session.id, name });
    },
  },
  delete: {
    summary: 'Delete this conversation, its terminals and its copies',
    async run({ view, family }) {
      const { info } = family.root;
      if (!(await confirm(view, `Delete ${labelOf(info)}?`, 'Delete it', 'with its transcript and terminals'))) return;
      view.desk.goHome();
      await view.link.call('conversation.remove', { conversations: [info.id] });
    },
  },
  copy: {
    summary: 'Put the last answer on the clipboard',
    async run({ view, session }) {
      const entries = await view.link.call('conversation.entries', { conversation: session.id });
      const answer = entries.findLast(({ type, text }) => type === 'assistant' && text.trim());
      if (!answer) return 'There is no answer to copy.';
      copy(Buffer.from(answer.text.trim()));
      return 'Copied the last answer.';
    },
  },
  read: {
    summary: "Mark every conversation's answer as read",
    async run({ view }) {
      for (const { link, conversations } of view.desk.boards) {
        for (const { id, unread } of [...conversations.values()])
          if (unread) await link.call('conversation.read', { conversation: id });
      }
    },
  },
  terminal: { summary: "Hide or show the terminal's pane", run: (context) => context.toggleTerminal() },
  home: { summary: 'Every conversation and terminal', run: ({ view }) => view.desk.goHome() },
  quit: { summary: 'Detach', run: ({ view }) => view.stage.leave() },
};
