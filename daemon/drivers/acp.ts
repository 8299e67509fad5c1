import { waitUnlessAborted } from '../../base/abort.ts';
import type { Environment } from '../../base/environment.ts';
import { AgtError, UsageError } from '../../base/errors.ts';
import { findAgent, type OutsideAgent } from '../acp/agents.ts';
import type { Session } from '../acp/session.ts';
import { namesAgent } from '../config/agents.ts';
import type { Config } from '../config/schema.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { Driver } from '../runs/driver.ts';
import { closeCalls } from '../runs/endings.ts';
import { goalOf } from '../runs/goal.ts';
import type { RunServices } from '../runs/services.ts';
import { describeGoal, Review } from './review.ts';

/** An agent that is refused in this many turns running is not going to find another way. */
const MAX_REFUSED_TURNS = 20;

const modeNotes: Record<string, string> = {
  'read-only': 'The files are read-only. Look, and say what you would change.',
  plan: 'The files are read-only. Look, and answer with a plan.',
};

/** Works a run with an outside agent, over the Agent Client Protocol. Its calls are observed, and never run. */
export class AcpDriver implements Driver<OutsideAgent> {
  readonly name = 'acp';
  readonly can = { send: true, resume: true, fork: true };
  readonly claims = namesAgent;

  constructor(private readonly services: RunServices) {}

  async open(model: string | undefined, config: Config, env: Environment): Promise<OutsideAgent> {
    return findAgent(model ?? config.model ?? '', config, env);
  }

  async work(run: ActiveRun<OutsideAgent>): Promise<void> {
    const { services } = this;
    const { id, scope, transcript } = run;
    if (scope.conversation.tools !== null)
      throw new UsageError(
        `${run.setup.model.id} has its own tools, which agt cannot limit. Use a model, or leave --tools out.`,
      );
    closeCalls(services, id, 'agt was interrupted while this call ran, so its outcome is unknown.');
    run.phase = 'thinking';
    const [{ Session }] = await Promise.all([import('../acp/session.ts'), run.enterWorkspace(), transcript.load()]);
    await waitUnlessAborted(run.workspaceReady, run.stopped);
    await services.workspaces.recorder.noteJobs(id);

    const review = new Review(services, run);
    let session: Session | undefined;
    let refusals: string[] = [];
    try {
      for (
        let refusedTurns = 0;
        refusedTurns < MAX_REFUSED_TURNS;
        refusedTurns = refusals.length > 0 ? refusedTurns + 1 : 0
      ) {
        run.stopped.throwIfAborted();
        run.takeMessages();
        if (refusals.length === 0 && transcript.isAnswered && !(await review.sendsBack())) return;
        run.checkLimits();
        if (session?.isOutdated) await session.close();
        const goesOn = session?.isOutdated === false;
        session = goesOn && session ? session : new Session(services, run);
        refusals = await session.prompt([...(goesOn ? [] : this.#standingNotes(run)), ...refusals]);
        run.draft.discard();
      }
      throw new AgtError(
        `${run.setup.model.id} was refused ${MAX_REFUSED_TURNS} times running. Say how to go on with \`agt send\`.`,
      );
    } catch (error) {
      run.markFailed();
      throw error instanceof AgtError && !run.stopped.aborted
        ? Object.assign(error, { message: scope.redact(error.message) })
        : error;
    } finally {
      await session?.close();
    }
  }

  /** What a model would have in its system prompt. */
  #standingNotes({ id, scope }: ActiveRun): string[] {
    const { store, conversations } = this.services;
    const notes = [
      scope.conversation.instructions,
      modeNotes[conversations.strictestMode(id)],
      describeGoal(goalOf(store.runs.latest(id))),
    ];
    return notes.flatMap((note) => (note ? scope.redact(note) : []));
  }
}
