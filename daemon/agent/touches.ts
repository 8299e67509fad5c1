// What a model's calls have touched: directories with instructions of their own, and skills.

import { basename } from 'node:path';
import { attempt } from '../../base/errors.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import type { NewEntry, StoredEntry } from '../../storage/entries.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import type { Scope } from '../core/scope.ts';
import { InstructionFiles } from '../resources/instructions.ts';
import type { Resources } from '../resources/resources.ts';
import type { Skill } from '../resources/skills.ts';
import { locate, shownWorkspace } from '../sandbox/locate.ts';
import { quoteInstructions } from './setup-prompt.ts';

/** Of one command. A script in a here-document has thousands of words. */
const MAX_WORDS = 20;

/** The paths that a call names, as the daemon sees them. For a command, that is the words that look like one. */
function pathsIn(scope: Scope, { effect, input }: EntryOf<'tool_call'>): string[] {
  const command = effect === 'command' ? String(input.command).slice(0, 4000) : '';
  const words = command.match(/(?<=\bcd\s+["']?)[\w.@-]+(?![\w./@-])|[\w.@~-]*\/[\w./@-]*/g) ?? [];
  const named = effect === 'read' || effect === 'edit' ? [String(input.path)] : words.slice(0, MAX_WORDS);
  return named.flatMap((path) => attempt(() => locate(scope.conversation, expandHome(path, homeOf(scope))).real) ?? []);
}

/** The notices that give the model the instructions of the directories that these calls were the first to touch. */
export function nestedInstructions(
  scope: Scope,
  resources: Resources,
  calls: EntryOf<'tool_call'>[],
  transcript: () => readonly StoredEntry[],
): NewEntry[] {
  const files = new InstructionFiles(
    resources.places,
    resources.instructions().items.map(({ real }) => real),
  );
  for (const path of new Set(calls.flatMap((call) => pathsIn(scope, call)))) files.addTowards(path);
  const shown = (real: string) => resources.pathIn(shownWorkspace(scope.conversation), real);
  const isGiven = (topic: string) =>
    transcript().some((entry) => entry.type === 'notice' && entry.kind === 'instructions' && entry.topic === topic);
  return files.items
    .filter(({ real }) => !isGiven(shown(real)))
    .map((file) => ({
      ...{ type: 'notice', kind: 'instructions', level: 'info', for_model: true, topic: shown(file.real) },
      text: quoteInstructions(file, shown, scope.redact),
    }));
}

/** The skills that these entries loaded: by `/NAME`, by reading their file, or before an earlier summary. */
export function loadedSkills(scope: Scope, resources: Resources, entries: StoredEntry[]): Skill[] {
  const { items } = resources.skills();
  const isRead = (call: EntryOf<'tool_call'>) => {
    const mayBe = call.effect !== 'edit' && call.text.includes('SKILL.md');
    const paths = mayBe ? pathsIn(scope, call).filter((path) => basename(path) === 'SKILL.md') : [];
    return items.filter(({ real }) => paths.includes(real)).map(({ name }) => name);
  };
  const names = entries.flatMap((entry) => {
    if (entry.type === 'summary') return entry.skills ?? [];
    if (entry.type === 'user') return entry.prepared?.skill ?? [];
    return entry.type === 'tool_call' ? isRead(entry) : [];
  });
  return items.filter(({ name }) => names.includes(name));
}

export const quoteSkill = ({ name, body }: Skill, folder: string): string =>
  `The skill ${name}, in ${folder}:\n\n${body}`;
