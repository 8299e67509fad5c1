import type { Environment, Paths } from '../../protocol/paths.ts';
import type { Config } from '../config/schema.ts';
import type { Model } from './model.ts';

/** Turns a model's name, the config and a caller's environment into a model that can be asked. */
export declare class Models {
  constructor(paths: Paths);
  /** The default model if `name` is undefined. Throws a `UsageError` that says what is missing. */
  open(name: string | undefined, config: Config, env: Environment): Promise<Model>;
  /** `env` without any provider's key, and every key known by now. */
  separateKeys(config: Config, env: Environment): { env: Environment; keys: string[] };
}
