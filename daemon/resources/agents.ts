import { type Effort, efforts } from '../../protocol/modes.ts';
import { readTextFile, Unusable } from './files.ts';
import { Found } from './found.ts';
import { type Document, documentIn } from './front-matter.ts';
import type { HookOwner } from './hooks.ts';
import { markdownFiles } from './markdown-files.ts';
import type { Places } from './places.ts';

/** A delegate's definition. Tools go by the names in its file. */
export interface AgentDefinition extends HookOwner {
  description: string;
  prompt: string;
  tools: string[] | undefined;
  disallowedTools: string[];
  skills: string[];
  /** Only if it names a provider too. `sonnet` and `inherit` leave the choice to the parent. */
  model: string | undefined;
  effort: Effort | undefined;
  permissionMode: string;
  maxTurns: number | undefined;
}

export function findAgents(places: Places): Found<AgentDefinition> {
  const found = new Found<AgentDefinition>('agent');
  for (const place of places.folders('agents')) {
    for (const { name: fileName, path } of markdownFiles(places, place)) {
      const agent = found.try(fileName, path, () => {
        const file = readTextFile(places, path, place.personal);
        return file && readAgent(documentIn(file), fileName, path, place.personal);
      });
      if (agent && !found.named(agent.name)) found.items.push(agent);
    }
  }
  return found;
}

function readAgent(document: Document, fileName: string, path: string, personal: boolean): AgentDefinition {
  const description = document.text('description');
  if (!description) throw new Unusable('the front matter has no description', 1);
  const model = document.text('model');
  return {
    ...{ name: document.text('name') || fileName, path, description, prompt: document.body },
    personal,
    frontMatter: document.frontMatter,
    tools: document.names('tools'),
    disallowedTools: document.names('disallowedTools') ?? [],
    skills: document.names('skills') ?? [],
    model: model.includes('/') ? model : undefined,
    effort: efforts.find((effort) => effort === document.text('effort')),
    permissionMode: document.text('permissionMode'),
    maxTurns: /^[1-9]\d{0,8}$/.test(document.text('maxTurns')) ? Number(document.text('maxTurns')) : undefined,
  };
}
