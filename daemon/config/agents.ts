import type { Config } from './schema.ts';

/** Whether a model's name is that of an outside agent. A provider that a person has called `agent` keeps the name. */
export const namesAgent = (model: string | undefined, config: Config): boolean =>
  /^\s*agent\//i.test(model ?? '') && !Object.hasOwn(config.providers, 'agent');
