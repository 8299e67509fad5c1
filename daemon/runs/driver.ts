import type { Config } from '../config/schema.ts';
import type { ActiveRun } from './active-run.ts';
import type { ModelFacts, Opener } from './setup.ts';

export type Ability = keyof Driver['can'] | 'compact';

/** Who works a run: a model, or an outside agent. The lifecycle around the work is the same for all. */
export interface Driver<M extends ModelFacts = ModelFacts> extends Opener<M> {
  /** Whether a model's name is one of its own. The rest are the `model` driver's. */
  claims?(model: string | undefined, config: Config): boolean;
  /** Resolves when the work is done. Throws if the run fails or is stopped, once every open call has its result. */
  work(run: ActiveRun<M>): Promise<void>;
  /** Summarises the transcript, if this driver can. False if there was nothing to summarise. */
  compact?(run: ActiveRun<M>): Promise<boolean>;
}
