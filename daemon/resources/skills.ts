import { basename, dirname, join } from 'node:path';
import { isWithin } from '../../system/paths.ts';
import type { Template } from './commands.ts';
import { isDirectory, namesIn, readTextFile, Unusable } from './files.ts';
import { Found } from './found.ts';
import { documentIn } from './front-matter.ts';
import type { HookOwner } from './hooks.ts';
import { type Place, type Places, realOf } from './places.ts';

/** The specification's limit. */
const MAX_DESCRIPTION = 1024;
/** People sort skills into folders, or clone a collection that has a `skills/` of its own. */
const MAX_DEPTH = 3;
const MAX_FOLDERS = 2000;

export interface Skill extends Template, HookOwner {
  /** Its real folder. */
  folder: string;
  /** Whether the model is told of it, and whether a person may call it as `/NAME`. */
  forModel: boolean;
  forPerson: boolean;
}

export function findSkills(places: Places): Found<Skill> {
  const found = new Found<Skill>('skill');
  let left = MAX_FOLDERS;
  const search = (parent: string, place: Place & { isClaudes: boolean }, depth: number) => {
    for (const folder of namesIn(parent).map((name) => join(parent, name))) {
      if (left-- <= 0) return;
      const path = join(folder, 'SKILL.md');
      const before = found.skipped.length;
      const skill = found.try(basename(folder), path, () => readSkill(places, path, place));
      if (skill && !found.named(skill.name)) found.items.push(skill);
      const mayHoldMore = !skill && found.skipped.length === before && depth < MAX_DEPTH && isDirectory(folder);
      if (mayHoldMore && (place.personal || isWithin(places.root, realOf(folder)))) search(folder, place, depth + 1);
    }
  };
  for (const place of places.folders('skills')) search(place.directory, place, 1);
  return found;
}

function readSkill(
  places: Places,
  path: string,
  { personal, isClaudes }: Place & { isClaudes: boolean },
): Skill | undefined {
  const file = readTextFile(places, path, personal);
  if (!file) return undefined;
  const folder = places.realDirectory(dirname(path));
  // The whole folder becomes readable, so a link back into the project must not vouch for it.
  const objection = folder !== dirname(file.real) && places.objection(dirname(path), folder, personal);
  if (objection) throw new Unusable(objection);
  const document = documentIn(file);
  // The specification demands a description, and Claude Code does not.
  const description = document.text('description') || (isClaudes ? document.firstLine : '');
  if (!description) throw new Unusable('the front matter has no description', 1);
  const given = document.text('name');
  return {
    ...{ name: /^[\w.:-]{1,64}$/.test(given) ? given : basename(dirname(path)), path, real: file.real, folder },
    description: `${description} ${document.text('when_to_use')}`.trim().slice(0, MAX_DESCRIPTION),
    ...{ hint: document.text('argument-hint'), body: document.body, firstArgument: isClaudes ? 0 : 1, personal },
    frontMatter: document.frontMatter,
    forModel: !document.flag('disable-model-invocation'),
    forPerson: document.flag('user-invocable') ?? true,
  };
}
