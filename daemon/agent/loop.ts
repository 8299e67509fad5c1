import { AgtError } from '../../base/errors.ts';
import type { EntryOf, Usage } from '../../protocol/shapes/entry.ts';
import type { NewEntry } from '../../storage/entries.ts';
import type { Transcript } from '../core/transcript.ts';
import { type Listener, type Model, ModelError, type ModelRequest } from '../models/model.ts';
import { isNearlyFull } from './compaction.ts';
import { type NonAnswer, nonAnswerIn } from './non-answers.ts';
import { RepeatGuard } from './repeats.ts';
import { entriesOf } from './reply.ts';

/** Everything the loop touches. */
export interface Agent {
  transcript: Transcript;
  listener: Listener;
  /** A person may change it between steps. */
  readonly model: Model;
  request(): ModelRequest;
  /** Commits one result for each call, whatever happens to it. */
  answer(calls: EntryOf<'tool_call'>[]): Promise<void>;
  /** Moves queued input into the transcript: a person's messages, and the late answers of delegates. */
  takeInput(): Promise<void>;
  /** Holds an answer to its checks and hooks. True if one has sent the model back to work. */
  review(): Promise<boolean>;
  /** Waits for more input, or a stop. False, at once, if none is owed. */
  awaitInput(): Promise<boolean>;
  /** Throws a `Halt` if the run may make no further request. */
  checkLimits(): void;
  /** Tells the model how its situation has changed since it was last told. */
  tellChanges(): void;
  /** Appends a summary. False if there was nothing to summarise. `overflowed`: the provider refused the request. */
  compact(overflowed: boolean): Promise<boolean>;
  commitStep(entries: NewEntry[], usage: Usage): void;
  warnOfRepeats(text: string): void;
}

/** An estimate can be wrong, so one summary may not be enough. */
const MAX_OVERFLOWS = 3;
/** A model that has been told twice in a row what was wrong with its reply is not likely to mend it. */
const MAX_REMINDERS = 2;

/**
 * Works until the model answers; throws if it is stopped or cannot go on.
 * Its whole state is the transcript, so starting, resuming and recovering from a crash are one and the same.
 */
export async function work(agent: Agent): Promise<void> {
  const { transcript, listener } = agent;
  const repeats = new RepeatGuard();
  let reminders = 0;
  for (;;) {
    await agent.answer(transcript.openCalls);
    listener.signal.throwIfAborted();
    await agent.takeInput();
    if (transcript.isAnswered) {
      if ((await agent.awaitInput()) || (await agent.review())) continue;
      return;
    }

    const warning = repeats.check(transcript.lastStep);
    if (warning) agent.warnOfRepeats(warning);
    const nonAnswer = await step(agent);
    reminders = nonAnswer ? reminders + 1 : 0;
    if (nonAnswer && (!nonAnswer.advice || reminders > MAX_REMINDERS)) {
      const what = `${agent.model.id} ${nonAnswer.what}${nonAnswer.advice ? ', although it was asked again' : ''}`;
      throw new AgtError(`${what}. Reword the task with \`agt send\`, or switch with \`agt resume --model\`.`);
    }
  }
}

/** Gets one response. A summary or a retry can take minutes, so each try begins with what has changed meanwhile. */
async function step(agent: Agent): Promise<NonAnswer | undefined> {
  let fitted: Model | undefined;
  let overflows = 0;
  let overflow: ModelError | undefined;
  for (;;) {
    await agent.takeInput();
    agent.checkLimits();
    const { model, listener } = agent;
    try {
      if (overflow) {
        if (!(await agent.compact(true))) break;
        overflow = undefined;
      } else if (fitted !== model && isNearlyFull(agent.request(), model)) await agent.compact(false);
      else {
        agent.tellChanges();
        const request = agent.request();
        const reply = await model.respond(request, listener);
        const nonAnswer = nonAnswerIn(reply, request.tools);
        // Only a complete response is committed and acted on, so a retry repeats nothing.
        agent.commitStep(entriesOf(reply, model.id, nonAnswer), reply.usage);
        return nonAnswer;
      }
      fitted = model;
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (listener.redirected.aborted) overflow = undefined;
      else if (error.failure === 'overflow' && overflows++ < MAX_OVERFLOWS) overflow = error;
      else throw error;
    }
  }
  throw overflow;
}
