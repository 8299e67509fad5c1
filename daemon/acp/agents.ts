// Turns `agent/NAME[/MODEL]` into something that can be started.

import type { Environment } from '../../base/environment.ts';
import { attempt, UsageError } from '../../base/errors.ts';
import { expandHome } from '../../system/home.ts';
import { requireProgram } from '../../system/programs.ts';
import { namesAgent } from '../config/agents.ts';
import type { Config } from '../config/schema.ts';
import type { ModelFacts } from '../runs/setup.ts';
import { catalog, unknownAgent } from './catalog/index.ts';
import type { AgentRow } from './catalog/row.ts';

export interface OutsideAgent extends ModelFacts {
  name: string;
  /** Its own name for a model, if one was chosen. */
  model: string | undefined;
  row: AgentRow;
  settings: Config['agents'][string];
  argv: string[];
}

const namesIn = (config: Config) => [...new Set([...Object.keys(catalog), ...Object.keys(config.agents)])];

export function findAgent(id: string, config: Config, env: Environment): OutsideAgent {
  const [, written = '', ...rest] = id.trim().split('/');
  const name = written.toLowerCase();
  if (!namesIn(config).includes(name)) {
    throw new UsageError(
      `There is no agent "${written}". Use one of ${namesIn(config).join(', ')}, or describe it under [agents.NAME].`,
    );
  }
  const row = Object.hasOwn(catalog, name) ? (catalog[name] ?? unknownAgent) : unknownAgent;
  const settings = config.agents[name] ?? {};
  const [program = '', ...args] = settings.command ?? row.command;
  if (!program)
    throw new UsageError(`[agents.${name}] has no command. Give it one, as in command = ["${name}", "--acp"].`);
  const remedy =
    row.install && !settings.command
      ? `Install it with \`${row.install}\``
      : `Correct the command under [agents.${name}]`;
  const missing = `agent/${name} needs ${program}, which is not installed or not on the PATH. ${remedy}.`;
  const path = requireProgram(expandHome(program, env.HOME), env, new UsageError(missing));
  const model = rest.join('/') || undefined;
  return {
    id: ['agent', name, ...(model ? [model] : [])].join('/'),
    context: null,
    priced: false,
    name,
    model,
    row,
    settings,
    argv: [path, ...args],
  };
}

export const installedAgents = (config: Config, env: Environment): string[] =>
  namesIn(config)
    .map((name) => `agent/${name}`)
    .filter((id) => namesAgent(id, config) && attempt(() => findAgent(id, config, env)));
