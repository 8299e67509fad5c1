import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { follow } from '../../follow/follow.ts';
import { detachOption, idArgument, readRunOptions, runOptions } from '../../options.ts';
import { readPrompt } from '../../prompt.ts';

export const send = defineCommand({
  usage: 'send <id> [text..]',
  summary: 'Continue a conversation, or steer its run',
  examples: [
    ['agt send docs "now the changelog"', 'the next message'],
    ['agt send docs -m openai/gpt-5 "try again"', 'on another model from here on'],
  ],
  options: (yargs) =>
    runOptions(yargs)
      .positional('id', { ...idArgument, demandOption: true })
      .positional('text', { type: 'string', array: true, describe: 'The message; `-` stands for stdin' })
      .option('detach', detachOption),
  async run(args) {
    const text = await readPrompt(args.text);
    const daemon = await connect();
    const { id, head } = await daemon.call('conversation.get', { conversation: args.id });
    const starting = daemon.call('conversation.send', {
      conversation: id,
      text,
      options: readRunOptions(args),
      caller: caller(),
    });
    return follow(daemon, starting, { json: args.json, detach: args.detach, after: head, message: text });
  },
});
