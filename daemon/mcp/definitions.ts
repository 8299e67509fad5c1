import type { Environment } from '../../base/environment.ts';
import type { Config } from '../config/schema.ts';
import type { Core } from '../core/core.ts';
import { Resources } from '../resources/resources.ts';

/** A server as someone wrote it down, before its variables are filled in. */
export interface Definition {
  name: string;
  written: Config['mcp'][string];
  /** Where a person would go to change it. */
  origin: string;
  /** For one that a project ships, the directory of its `.mcp.json`. */
  directory?: string;
}

/** Every server that a run may use: the person's own, and those of the project's that are trusted. */
export const definitionsIn = (config: Config, resources: Resources): Definition[] => [
  ...Object.entries(config.mcp).map(([name, written]) => ({
    name,
    written,
    origin: `[mcp.${name}] in ${resources.places.paths.config}`,
  })),
  ...resources
    .servers()
    .items.filter((server) => resources.isTrusted(server))
    .map(({ path, ...server }) => ({ ...server, origin: path })),
];

/** Those of a run in `workspace` that has not begun. */
export const definitionsAt = (core: Core, config: Config, env: Environment, workspace: string): Definition[] =>
  definitionsIn(config, new Resources(core, { config, env, conversation: { workspace, origin: null } }));

export const serverNames = (...where: Parameters<typeof definitionsAt>): string[] =>
  definitionsAt(...where).map(({ name }) => name);
