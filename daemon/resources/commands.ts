import { readTextFile } from './files.ts';
import { Found } from './found.ts';
import { documentIn } from './front-matter.ts';
import { markdownFiles } from './markdown-files.ts';
import type { Places } from './places.ts';

/** What `/NAME` stands for: a command or a skill. */
export interface Template {
  name: string;
  path: string;
  real: string;
  description: string;
  hint: string;
  body: string;
  /** Claude Code's `$0` is everyone else's `$1`. */
  firstArgument: 0 | 1;
}

export function findCommands(places: Places): Found<Template> {
  const found = new Found<Template>('command');
  for (const place of places.folders('commands')) {
    for (const { name, path } of markdownFiles(places, place)) {
      if (found.named(name)) continue;
      found.try(name, path, () => {
        const file = readTextFile(places, path, place.personal);
        if (!file) return;
        const document = documentIn(file);
        found.items.push({
          ...{ name, path, real: file.real, description: document.text('description') || document.firstLine },
          ...{ hint: document.text('argument-hint'), body: document.body, firstArgument: place.isClaudes ? 0 : 1 },
        });
      });
    }
  }
  return found;
}
