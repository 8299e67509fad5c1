import { type AutocompleteProvider, CombinedAutocompleteProvider, fuzzyFilter } from '@earendil-works/pi-tui';
import { visibleLine } from '../../../base/visible.ts';
import type { Context, SlashCommand } from './command.ts';
import { commands } from './index.ts';

/** The list of files serves for one name, as it is typed. */
const RELIST_MS = 5000;
const MAX_MENTIONS = 50;

function mentions(files: string[], prefix: string) {
  const typed = prefix.slice(1);
  // With the name complete, Enter should send the message.
  if (files.includes(typed)) return null;
  const items = fuzzyFilter(files, typed, String)
    .slice(0, MAX_MENTIONS)
    .filter((path) => path === visibleLine(path))
    .map((path) => ({ value: /\s/.test(path) ? `@"${path}"` : `@${path}`, label: path }));
  return { items, prefix };
}

/** Completes slash commands, their arguments, and paths and @files in the workspace of the moment. */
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
  let known: { at: number; of: string; files: Promise<string[]> } | undefined;
  const files = () => {
    const conversation = context.session.id;
    if (known?.of !== conversation || Date.now() - known.at > RELIST_MS)
      known = {
        at: Date.now(),
        of: conversation,
        files: view.link.call('workspace.files', { conversation }).catch(() => []),
      };
    return known.files;
  };
  const here = () => new CombinedAutocompleteProvider([...listed, ...own()], context.session.info.workspace);
  return {
    async getSuggestions(lines, line, column, options) {
      const prefix = /(?<=^|\s)@[^\s"]*$/.exec(lines[line]?.slice(0, column) ?? '')?.[0];
      if (prefix) return mentions(await files(), prefix);
      // Paths are read on this machine.
      return options.force && view.link.remote ? null : here().getSuggestions(lines, line, column, options);
    },
    applyCompletion: (...args) => here().applyCompletion(...args),
    shouldTriggerFileCompletion: (...args) => here().shouldTriggerFileCompletion(...args),
  };
}
