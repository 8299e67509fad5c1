import { visibleLine } from '../../../base/visible.ts';
import type { SavedRule } from '../../../protocol/shapes/request.ts';
import { caller, connect, workingDirectory } from '../../client/connect.ts';
import { defineCommand } from '../../command.ts';
import { shortPath } from '../../print/format.ts';
import { print, printJson, say } from '../../print/output.ts';
import { out } from '../../print/style.ts';
import { type Column, table } from '../../print/table.ts';

const columns: Column<SavedRule>[] = [
  { title: 'ID', cell: ({ id }) => String(id) },
  { title: 'ALLOWS', cell: ({ rule, kind }) => visibleLine(kind === 'host' ? `host ${rule}` : rule), shrinksTo: 40 },
  { title: 'FURTHER ARGUMENTS', cell: ({ exact, kind }) => (kind === 'host' ? '' : exact ? 'none' : 'any') },
  { title: 'PROJECT', cell: ({ project }) => visibleLine(shortPath(project)), shrinksTo: 20 },
];

const ls = defineCommand({
  usage: 'ls',
  summary: 'List the rules that `approve --always` saved for this directory',
  examples: [['agt rules ls --all', 'those of every project']],
  options: (yargs) => yargs.option('all', { alias: 'a', type: 'boolean', describe: 'Of every project' }),
  async run({ all, json }) {
    const saved = await (await connect()).call('rule.list', all ? {} : { project: workingDirectory() });
    if (json) printJson(saved);
    else if (saved.length > 0) print(table(saved, columns));
    else say(all ? 'No rule is saved.' : 'No rule is saved for this directory. `--all` lists those of every project.');
  },
});

const rm = defineCommand({
  usage: 'rm <rules..>',
  summary: 'Delete saved rules',
  examples: [
    ['agt rules rm 3 4', 'by id'],
    ["agt rules rm 'npm test'", 'by its words'],
  ],
  options: (yargs) =>
    yargs.positional('rules', {
      type: 'string',
      array: true,
      demandOption: true,
      describe: "An id, or a rule's words",
    }),
  async run({ rules, json }) {
    const removed = await (await connect()).call('rule.remove', { rules, project: workingDirectory() });
    if (json) printJson(removed);
    else for (const { rule } of removed) say(`Deleted the rule \`${visibleLine(rule)}\`.`);
  },
});

const colours = { allow: 'green', ask: 'yellow', deny: 'red' } as const;

const check = defineCommand({
  usage: 'check <command..>',
  summary: 'Say whether ask mode would allow a command here, and why. It is not run',
  examples: [["agt rules check 'git log | head'", 'prints allow, ask or deny, then why']],
  options: (yargs) =>
    yargs.positional('command', { type: 'string', array: true, demandOption: true, describe: 'Shell text, quoted' }),
  async run({ command, json }) {
    const result = await (await connect()).call('rule.check', { command: command.join(' '), caller: caller() });
    if (json) printJson(result);
    else print(`${out[colours[result.verdict]](result.verdict)}\n${visibleLine(result.reason)}`);
  },
});

export const rules = defineCommand({
  usage: 'rules',
  summary: 'Saved rules, and what a command would meet',
  examples: [["agt rules check 'npm test'", 'prints allow, ask or deny, then why']],
  subcommands: [ls, rm, check],
});
