import type { CommandGroup } from './command.ts';
import { nameOf } from './parse.ts';
import { out } from './print/style.ts';

const NAME_WIDTH = 16;

/** `agt --help`. yargs writes each command's own, but cannot group them. */
export function overview(groups: CommandGroup[]): string {
  const sections = groups.map(({ title, commands }) => {
    const rows = commands.map(
      (each) => `  ${`agt ${nameOf(each).replace('$0', '')}`.padEnd(NAME_WIDTH)}${each.summary}`,
    );
    return [out.bold(title), ...rows].join('\n');
  });
  return [
    'An agentic terminal: you and an AI share real terminals.',
    ...sections,
    '`agt COMMAND --help` gives its options and examples. `agt` alone takes those of `run`.\nEvery command takes --json, and --host NAME to run it over ssh.',
  ].join('\n\n');
}
