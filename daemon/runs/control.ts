import { existsSync } from 'node:fs';
import { AgtError } from '../../base/errors.ts';
import type { Attachment } from '../../protocol/shapes/attachment.ts';
import type { Caller, RunOptions } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Ability } from './driver.ts';
import { setUpFor } from './guard.ts';
import type { Runs } from './runs.ts';
import type { RunServices } from './services.ts';
import type { Setup } from './setup.ts';

/** What clients ask of runs. Each request is checked against its caller and the driver before anything changes. */
export class Control {
  constructor(
    private readonly services: RunServices,
    private readonly runs: Runs,
  ) {}

  send(
    conversation: Conversation,
    text: string,
    caller: Caller,
    options?: RunOptions,
    attachments?: Attachment[],
  ): Promise<void> {
    return this.#withSetup(conversation, 'send', caller, options, (setup) =>
      this.runs.send(conversation.id, text, setup, attachments),
    );
  }

  /** For a race, resumes each contestant that is not done. */
  async resume(conversation: Conversation, caller: Caller, options?: RunOptions): Promise<void> {
    for (const each of this.#contestantsOr(conversation)) {
      if (each !== conversation && this.runs.latest(each.id)?.status === 'done') continue;
      await this.#withSetup(each, 'resume', caller, options, (setup) => this.runs.resume(each.id, setup));
    }
  }

  configure(conversation: Conversation, caller: Caller, options: RunOptions): Promise<void> {
    return this.#withSetup(conversation, 'send', caller, options, (setup) =>
      this.runs.configure(conversation.id, setup),
    );
  }

  compact(conversation: Conversation, caller: Caller): Promise<void> {
    return this.#withSetup(conversation, 'compact', caller, {}, (setup) => this.runs.compact(conversation.id, setup));
  }

  async stop(conversation: Conversation): Promise<void> {
    await Promise.all(this.#contestantsOr(conversation).map(({ id }) => this.runs.stop(id)));
  }

  /** Records an answer to a request, and resumes the run if a crash interrupted it. If it cannot, nothing is recorded. */
  async resumeAfter<T>(conversation: string, caller: Caller, record: () => T): Promise<Awaited<T>> {
    const { runs } = this;
    const isInterrupted = ({ id }: Conversation) => runs.latest(id)?.status === 'interrupted';
    const top = this.services.conversations.delegationChain(conversation).findLast(isInterrupted);
    const setup = top && (await runs.setUp(caller, {}, top));
    const result = await record();
    if (setup && isInterrupted(top)) runs.resume(top.id, setup);
    return result;
  }

  /** Readies the daemon to exit, with `all` ending every terminal. Returns what would resume each active run. */
  async shutDown(all: boolean): Promise<{ conversation: string; caller: Caller }[]> {
    const { store, mcp, terminals, sandbox, workspaces, log } = this.services;
    const toResume = this.runs
      .allActive()
      .filter(({ row, setup }) => row && setup.resumable)
      // A delegate is resumed by its parent, if that is at work too.
      .filter(
        ({ scope: { conversation } }) =>
          conversation.kind !== 'delegate' || !this.runs.active(conversation.parent ?? ''),
      )
      .map(({ id, setup }) => ({ conversation: id, caller: { ...setup.caller, pid: undefined } }));
    // Runs stay as they are now, and do not record what the teardown does to their tools.
    store.freezeTranscripts();
    await mcp.close().catch(log);
    if (all) {
      await terminals
        .stopHost()
        .then(() => sandbox.releaseAll())
        .catch(log);
    }
    await workspaces.recorder.shutDown(all);
    return toResume;
  }

  /** Sets a run up for `caller`, and calls `act` once no run is in the middle of ending. */
  async #withSetup(
    conversation: Conversation,
    ability: Ability,
    caller: Caller,
    options: RunOptions | undefined,
    act: (setup: Setup) => void | Promise<void>,
  ): Promise<void> {
    const { runs } = this;
    const { id, name, workspace } = conversation;
    if (!runs.can(conversation, ability)) {
      throw new AgtError(`${name ?? id} has no model of its own. Name a conversation from \`agt ls\`.`);
    }
    if (!runs.active(id) && !existsSync(workspace)) {
      throw new AgtError(
        `${name ?? id}'s workspace, ${workspace}, is gone. Move it back, or if a run deleted it, \`agt undo ${id}\`.`,
      );
    }
    await runs.awaitEnding(id);
    // An active run keeps the keys that it has, so steering it needs none.
    const env = { ...caller.env, ...runs.active(id)?.setup.caller.env };
    const setup = await setUpFor(this.services, runs, { ...caller, env }, options, this.services.conversations.get(id));
    await runs.awaitEnding(id);
    await act(setup);
  }

  #contestantsOr(conversation: Conversation): Conversation[] {
    return conversation.kind === 'race' ? this.services.store.conversations.children(conversation.id) : [conversation];
  }
}
