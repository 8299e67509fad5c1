// What a person's set-up adds to the system prompt. No summary shrinks that, so each kind has a budget.
import { basename, dirname } from 'node:path';
import { headOf } from '../../base/clip.ts';
import { visibleLine } from '../../base/visible.ts';
import type { Resource } from '../../protocol/methods/setup.ts';
import type { Instructions } from '../resources/instructions.ts';
import type { Resources } from '../resources/resources.ts';
import type { Skill } from '../resources/skills.ts';

/** In characters: the most, and the most for each token of a smaller window. */
const budgets = { instructions: [32_000, 1], skill: [20_000, 0.2], agent: [6000, 0.06] } as const;
/** A shorter description says nothing. */
const MIN_DESCRIPTION = 24;

/** A stretch of the prompt, and the file that it is there for. */
export interface Piece {
  kind: Resource['kind'];
  path?: string;
  text: string;
}

type Redact = (text: string) => string;

export function setupPieces(resources: Resources, workspace: string, window: number | null, redact: Redact): Piece[] {
  const budget = (kind: keyof typeof budgets) => Math.min(budgets[kind][0], (window ?? Infinity) * budgets[kind][1]);
  const shown = (real: string) => redact(visibleLine(resources.pathIn(workspace, real)));
  const { items: files } = resources.instructions();
  const each = fairShare(
    files.map(({ text }) => text.length),
    budget('instructions'),
  );
  const skills = resources.skills().items.filter(({ forModel }) => forModel);
  const agents = resources
    .agents()
    .items.map(({ name, path, description }) => ({ path, name, description, group: '' }));
  const asRow = ({ name, path, folder, description }: Skill) => ({
    path,
    description: name === basename(folder) ? description : `(${name}) ${description}`,
    name: basename(folder),
    group: `In ${shown(dirname(folder))}:\n`,
  });
  return [
    ...files.map(
      (file): Piece => ({
        kind: 'instructions',
        path: file.path,
        text: `${quoteInstructions(file, shown, redact, each)}\n\n`,
      }),
    ),
    ...catalogue(
      'skill',
      'Skills. When a task fits one, read its NAME/SKILL.md first, and follow it.',
      skills.map(asRow),
      budget('skill'),
      redact,
    ),
    ...catalogue('agent', "Definitions for delegate's `agent`:", agents, budget('agent'), redact),
  ];
}

export function quoteInstructions(
  { path, text, personal }: Instructions,
  shown: Redact,
  redact: Redact,
  most: number = budgets.instructions[0],
): string {
  const whole = redact(text);
  const fitted = whole.length > most ? `${headOf(whole, most)}\n[Cut here. Read the file for the rest.]` : whole;
  return `${personal ? "The person's" : "The project's"} instructions, from ${shown(path)}:\n\n${fitted}`;
}

interface Row {
  path: string;
  name: string;
  description: string;
  /** The line above its neighbours. */
  group: string;
}

/** Descriptions are shortened first, the longest most. Then they go, and last the names that do not fit. */
function catalogue(kind: Piece['kind'], heading: string, rows: Row[], budget: number, redact: Redact): Piece[] {
  if (rows.length === 0) return [];
  const groups = [...new Set(rows.map(({ group }) => group))];
  const fixed = [...groups, ...rows.map(({ name }) => `- ${name}: …\n`)].join('').length;
  const each = fairShare(
    rows.map(({ description }) => description.length),
    budget - fixed,
  );
  const pieces: Piece[] = [{ kind, text: `${heading}\n` }];
  let room = each < MIN_DESCRIPTION ? budget : Infinity;
  let omitted = 0;
  for (const group of groups) {
    pieces.push({ kind, text: group });
    for (const { path, name, description } of rows.filter((row) => row.group === group)) {
      const whole = redact(description);
      const about = each < MIN_DESCRIPTION ? '' : `: ${headOf(whole, each)}${whole.length > each ? '…' : ''}`;
      const text = `- ${redact(visibleLine(name))}${about}\n`;
      room -= text.length;
      if (room < 0) omitted++;
      else pieces.push({ kind, path, text });
    }
  }
  return [...pieces, { kind, text: omitted > 0 ? `${omitted} more do not fit here.\n\n` : '\n' }];
}

/** The most that any one of these sizes may keep, for all to fit in `total`. */
function fairShare(sizes: number[], total: number): number {
  let left = total;
  for (const [at, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (sizes.length - at));
    if (size > share) return share;
    left -= size;
  }
  return Infinity;
}
