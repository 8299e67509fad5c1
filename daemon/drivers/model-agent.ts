import { waitUnlessAborted } from '../../base/abort.ts';
import type { Phase } from '../../protocol/shapes/conversation.ts';
import type { EntryOf, Usage } from '../../protocol/shapes/entry.ts';
import type { NewEntry } from '../../storage/entries.ts';
import { summarise } from '../agent/compaction.ts';
import { requestSize } from '../agent/compaction-size.ts';
import type { Agent } from '../agent/loop.ts';
import { branchOf, filesOf, noticesOfChanges, presentSituation, type Situation } from '../agent/situation.ts';
import { type SystemPrompt, systemPrompt } from '../agent/system-prompt.ts';
import { answerCalls } from '../calls/pipeline.ts';
import type { Transcript } from '../core/transcript.ts';
import type { Listener, Model, ModelRequest } from '../models/model.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { Toolbox } from '../tools/toolbox.ts';
import type { LateAnswers } from './late-answers.ts';

/** Joins the agent loop to one active run, its tools and its prompt. */
export class ModelAgent implements Agent {
  readonly transcript: Transcript;
  #toolbox = new Toolbox([]);
  #outsideTools: string[] = [];
  #system: SystemPrompt = () => '';
  /** As the system prompt states it. */
  #situation: Situation = {};
  #branch: Situation = {};

  constructor(
    private readonly services: RunServices,
    private readonly run: ActiveRun<Model>,
    private readonly lateAnswers: LateAnswers,
  ) {
    this.transcript = run.transcript;
    run.phase = 'thinking';
  }

  get model(): Model {
    return this.run.setup.model;
  }

  get listener(): Listener {
    return this.#listener('thinking');
  }

  /** Gathers what every request of this run begins with. */
  async prepare(): Promise<void> {
    const { scope, stopped } = this.run;
    const { workspace, situation } = scope.conversation;
    const { workspaces, mcp, log } = this.services;
    // A fork asks its model while its files are being copied. Only its MCP servers, which start among them, must wait.
    const copy = workspaces.unfinishedCopyOf(scope.conversation);
    if (copy && Object.keys(scope.config.mcp).length > 0) await waitUnlessAborted(copy.done, stopped);
    const reading = this.#readWorkspace(copy?.source ?? workspace);
    void Promise.all([copy?.done, reading])
      .then(() => copy && this.#readWorkspace(workspace))
      .catch(log);
    const [outside, files] = await Promise.all([
      mcp.tools(scope, stopped),
      situation ? {} : filesOf(copy?.source ?? workspace),
      reading,
      this.transcript.load(),
    ]);
    this.#situation = situation ? JSON.parse(situation) : { ...this.#present, ...this.#redacted(files) };
    if (!situation)
      this.services.store.conversations.update(this.run.id, { situation: JSON.stringify(this.#situation) });
    this.#outsideTools = outside.map(({ name }) => name);
    this.#toolbox = Toolbox.of([...this.services.tools, ...outside], scope.conversation.tools);
  }

  async #readWorkspace(directory: string): Promise<void> {
    const { scope } = this.run;
    const shownAs = shownWorkspace(scope.conversation);
    const [system, branch] = await Promise.all([systemPrompt(scope, directory, shownAs), branchOf(directory)]);
    this.#system = system;
    this.#branch = this.#redacted(branch);
  }

  /** Lets go of what `prepare` took up. */
  release(): void {
    this.services.mcp.release(this.run.id);
  }

  request(): ModelRequest {
    const { effort } = this.run.scope.conversation;
    const system = this.#system(this.model.context, this.#situation);
    return {
      system,
      transcript: this.transcript.entries,
      tools: this.#toolbox.specs,
      optionalTools: this.#outsideTools,
      effort,
    };
  }

  async answer(calls: EntryOf<'tool_call'>[]): Promise<void> {
    if (calls.length === 0) return;
    await answerCalls(calls, this.run.callContext(this.#toolbox));
    this.services.conversations.changed(this.run.id);
  }

  takeInput(): void {
    this.lateAnswers.take();
    this.run.takeMessages();
  }

  async awaitInput(): Promise<boolean> {
    if (!this.lateAnswers.areOwed) return false;
    this.run.checkBudget();
    await this.#during('delegating', () => this.lateAnswers.next());
    return true;
  }

  checkLimits(): void {
    this.run.checkLimits();
  }

  tellChanges(): void {
    const notices = noticesOfChanges(this.#situation, this.transcript.entries, this.#present);
    if (notices.length > 0) this.services.conversations.append(this.run.id, notices);
  }

  compact(overflowed: boolean): Promise<boolean> {
    const { store, conversations, terminals } = this.services;
    const { run } = this;
    return this.#during('summarising', async () => {
      const { head } = run.scope.conversation;
      const summary = await summarise({
        model: this.model,
        request: this.request(),
        listener: { ...this.#listener('summarising'), onDraft: () => {} },
        overflowed,
        messages: store.entries.messages(head),
        terminals: run.scope.redact(await terminals.describe(run.id)),
      });
      if (!summary) return false;
      // Notices that were appended while the summary was being written are not in it.
      summary.keep ??= this.transcript.entries.find(({ id }) => id > (head ?? 0))?.id ?? null;
      conversations.append(run.id, [summary], () => summary.usage && run.charge(summary.usage));
      conversations.update(run.id, { context_used: requestSize(this.request(), this.model) });
      return true;
    });
  }

  commitStep(entries: NewEntry[], usage: Usage): void {
    const workspace = shownWorkspace(this.run.scope.conversation);
    this.run.commitStep(
      entries.map((entry) => this.#toolbox.record(entry, workspace)),
      usage,
    );
    this.services.bus.publish('exchange', { conversation: this.run.id });
  }

  warnOfRepeats(text: string): void {
    this.services.conversations.tellModel(this.run.id, 'repeats', text);
  }

  get #present(): Situation {
    return { ...presentSituation(this.run.scope, this.run.deadline), ...this.#branch };
  }

  #redacted(situation: Situation): Situation {
    return Object.fromEntries(Object.entries(situation).map(([topic, text]) => [topic, this.run.scope.redact(text)]));
  }

  /** `phase` is what the run is doing whenever a request is under way. */
  #listener(phase: Phase): Listener {
    const { services, run } = this;
    return {
      signal: run.stopped,
      redirected: run.redirected,
      onDraft: (part, text) => run.draft.add(part, text),
      onRetry(why) {
        run.draft.discard();
        run.checkBudget();
        services.conversations.noteForPerson(run.id, 'retry', why, 'warning');
        run.phase = 'retrying';
      },
      onOmission: (why) => services.conversations.noteForPerson(run.id, 'attachment', why, 'warning'),
      onEstimate: (cost) => run.charge({ input: 0, cached: 0, output: 0, cost }),
      onExchange(read) {
        services.exchanges.add(run.id, read);
        run.phase = phase;
      },
    };
  }

  async #during<T>(phase: Phase, work: () => Promise<T>): Promise<T> {
    this.run.phase = phase;
    try {
      return await work();
    } finally {
      this.run.phase = 'thinking';
    }
  }
}
