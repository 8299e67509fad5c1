import { AgtError, UsageError } from '../../../base/errors.ts';
import { caller, connect } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { listOption } from '../../options.ts';
import { canAsk } from '../../print/input.ts';
import { print, printJson, say } from '../../print/output.ts';
import { requestArgument } from '../../requests/argument.ts';
import { grantedLine, promptFor } from '../../requests/prompt.ts';

export const approve = defineCommand({
  usage: 'approve [request]',
  summary: 'Allow a request',
  examples: [
    ['agt approve', 'show the oldest one, and ask'],
    ['agt approve k3f9ab --always', 'and do not ask about its like again'],
    ["agt approve k3f9ab --always --rule 'make'", 'with a rule of your own'],
  ],
  options: (yargs) =>
    yargs
      .positional('request', requestArgument)
      .option('always', {
        type: 'boolean',
        describe:
          "Also save a narrow rule, or allow the conversation's further file changes or the program's keystrokes",
      })
      .option('rule', listOption('With --always, save this prefix in place of the suggested rule')),
  async run({ request, always, rule: rules, json }) {
    if (rules && !(always && request && rules.length > 0)) {
      throw new UsageError(
        '--rule takes a prefix, and needs a request and --always: `agt approve ID --always --rule "npm test"`.',
      );
    }
    if (request === undefined) return askAboutOldest(always);
    const { granted } = await (await connect()).call('request.approve', { request, always, rules, caller: caller() });
    if (json) printJson({ granted });
    else if (granted) print(grantedLine(granted));
    else if (always) print('Approved this once. Nothing was saved: no narrow rule would cover it.');
    else say('Approved.');
    return 0;
  },
});

async function askAboutOldest(always = false): Promise<number> {
  if (!canAsk()) throw new UsageError('Say which request: `agt approve ID`. `agt pending` lists them.');
  const daemon = await connect();
  const closed = new AbortController();
  const [oldest] = await daemon.call('request.list', {});
  if (!oldest) throw new AgtError('Nothing waits for you. `agt pending -f` asks as requests come.');
  daemon.on('request.closed', ({ request }) => request === oldest.id && closed.abort());
  await daemon.call('conversation.watch', {});
  return (await promptFor(daemon, oldest, closed.signal, { always })) ? 0 : 1;
}
