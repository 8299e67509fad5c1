import type { Environment } from '../../base/environment.ts';
import { work } from '../agent/loop.ts';
import type { Config } from '../config/schema.ts';
import { wasInterrupted } from '../core/halt.ts';
import type { Model } from '../models/model.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Driver } from '../runs/driver.ts';
import type { Runs } from '../runs/runs.ts';
import type { RunServices } from '../runs/services.ts';
import { LateAnswers } from './late-answers.ts';
import { ModelAgent } from './model-agent.ts';

const MAX_SESSIONS = 10_000;

/** Works a run with agt's own loop and a provider's model. */
export class ModelDriver implements Driver<Model> {
  readonly name = 'model';
  readonly can = { send: true, resume: true, fork: true };
  /** The conversations that have run under this daemon. */
  readonly #sessions = new Set<string>();

  constructor(
    private readonly services: RunServices,
    private readonly runs: Runs,
  ) {}

  open(model: string | undefined, config: Config, env: Environment): Promise<Model> {
    return this.services.models.open(model, config, env);
  }

  async work(run: ActiveRun<Model>): Promise<void> {
    const lateAnswers = new LateAnswers(this.services, this.runs, run);
    const agent = new ModelAgent(this.services, run, lateAnswers);
    const source = this.#sessionSource(run);
    try {
      await Promise.all([run.enterWorkspace(), agent.prepare()]);
      await agent.begin(source);
      await lateAnswers.resumeDelegates();
      await work(agent);
    } catch (error) {
      run.markFailed();
      if (!wasInterrupted(run.stopped)) await lateAnswers.pauseDelegates();
      throw error;
    } finally {
      agent.release();
    }
  }

  async compact(run: ActiveRun<Model>): Promise<boolean> {
    const agent = new ModelAgent(this.services, run, new LateAnswers(this.services, this.runs, run));
    try {
      await agent.prepare();
      return await agent.compact(false);
    } finally {
      agent.release();
    }
  }

  /** To hooks, a session starts with a conversation's first run, and is resumed by its first under each later daemon. */
  #sessionSource({ id, scope }: ActiveRun): 'startup' | 'resume' | undefined {
    if (this.#sessions.has(id)) return undefined;
    if (this.#sessions.size === MAX_SESSIONS) this.#sessions.clear();
    this.#sessions.add(id);
    return scope.conversation.situation === null ? 'startup' : 'resume';
  }
}
