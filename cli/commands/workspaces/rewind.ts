import { visible } from '../../../base/visible.ts';
import { caller, connect, target } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { choiceOption, numberOption, optionalId } from '../../options.ts';
import { print } from '../../print/output.ts';
import { askingIfUncertain } from './ask-uncertain.ts';
import { exceptOption, forceOption } from './options.ts';
import { showRevised } from './revised.ts';

export const rewind = defineCommand({
  usage: 'rewind [id]',
  summary: 'Go back to just before a message or a step: transcript, files and shell',
  examples: [
    ['agt rewind', 'takes back your latest message, and prints it'],
    ['agt rewind docs --to 412 --only files', 'the files as they were before that entry'],
  ],
  options: (yargs) =>
    yargs.positional('id', optionalId).options({
      to: numberOption('to', 'A message or a call, by its id in `agt log --json`', { whole: true }),
      only: choiceOption(['files', 'conversation'] as const, 'Rewind just this'),
      force: forceOption,
      except: exceptOption,
    }),
  async run({ id, to, only, force, except, json }) {
    const params = { ...target(id), to, only, force, except, caller: caller() };
    const daemon = await connect();
    const rewound = await askingIfUncertain({ force, json }, (choice) =>
      daemon.call('conversation.rewind', { ...params, ...choice }),
    );
    showRevised(rewound, json, {
      headline: `Rewound to before ${rewound.what}`,
      wayBack: `\`agt redo ${id ?? rewound.conversation}\` returns.`,
      force: force ? undefined : 'redo, and rewind with --force, to take them back too',
      onStderr: true,
    });
    if (!json && rewound.message !== null) print(process.stdout.isTTY ? visible(rewound.message) : rewound.message);
  },
});
