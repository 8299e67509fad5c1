import type { RunOptions } from '../../protocol/shapes/conversation.ts';
import { quoteSkill } from '../agent/touches.ts';
import type { Scope } from '../core/scope.ts';
import { toolsMeantBy } from '../hooks/tool-names.ts';
import { definitionsIn } from '../mcp/definitions.ts';
import { ownerName } from '../resources/hooks.ts';
import { resourcesOf } from '../resources/resources.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';

/** What a definition makes of a delegate. It only ever narrows what the parent has. */
export interface Role {
  options: RunOptions;
  tools: string | null;
  /** The definition and its skills, whose hooks the delegate gets. */
  hookOwners: string[];
}

/** Claude Code's name for a delegate without a definition. */
const PLAIN = 'general-purpose';

export function roleOf(services: RunServices, scope: Scope, name: string | undefined): Role {
  const { conversation, config } = scope;
  const resources = resourcesOf(services, scope);
  const definition = name === undefined ? undefined : resources.agents().named(name);
  if (!definition) {
    if (name === undefined || name === PLAIN) return { options: {}, tools: conversation.tools, hookOwners: [] };
    const names = resources.agents().items.map((each) => each.name);
    throw new Error(
      `There is no definition "${name}". Leave agent out${names.length > 0 ? `, or use one of: ${names.join(', ')}` : ''}.`,
    );
  }

  const { tools: listed, disallowedTools, permissionMode, model, effort, maxTurns } = definition;
  const all =
    conversation.tools?.split(',') ?? [...services.tools, ...definitionsIn(config, resources)].map((each) => each.name);
  const meant = (names: string[]) => names.flatMap((each) => toolsMeantBy(each, all));
  // One tool of a server cannot be taken away, so the whole server is.
  const isBarred = (tool: string) =>
    meant(disallowedTools).some((barred) => `${barred}__`.startsWith(`${tool}__`) || tool.startsWith(`${barred}__`));
  const given = (listed ? meant(listed) : all).filter((tool) => !isBarred(tool));
  // agt searches with its shell. One that may only search and read gets the shell in a mode in which that is all it does.
  const onlySearches =
    listed?.some((each) => /^(grep|glob|ls)$/i.test(each)) &&
    given.every((tool) => ['read_file', 'web_fetch'].includes(tool));
  const tools = onlySearches ? [...given, ...all.filter((tool) => tool === 'bash')] : given;
  const mode = permissionMode === 'plan' ? 'plan' : onlySearches ? 'read-only' : conversation.mode;

  const skills = definition.skills.flatMap((each) => resources.skills().named(each) ?? []);
  const loaded = skills.map((skill) => quoteSkill(skill, resources.pathIn(shownWorkspace(conversation), skill.folder)));
  return {
    options: {
      ...{ model, effort, max_steps: maxTurns, instructions: [definition.prompt, ...loaded].join('\n\n') },
      mode,
      on_request: permissionMode === 'dontAsk' ? 'deny' : undefined,
    },
    tools: listed || disallowedTools.length > 0 ? [...new Set(tools)].join() : conversation.tools,
    hookOwners: [ownerName('agent', definition.name), ...skills.map((skill) => ownerName('skill', skill.name))],
  };
}
