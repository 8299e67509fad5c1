import { waitUnlessAborted } from '../../base/abort.ts';
import type { Phase } from '../../protocol/shapes/conversation.ts';
import type { EntryOf, Usage } from '../../protocol/shapes/entry.ts';
import type { NewEntry, StoredEntry } from '../../storage/entries.ts';
import { summarise } from '../agent/compaction.ts';
import { requestSize } from '../agent/compaction-size.ts';
import { warningsOf } from '../agent/inventory.ts';
import type { Agent } from '../agent/loop.ts';
import { branchOf, filesOf, noticesOfChanges, presentSituation, type Situation } from '../agent/situation.ts';
import { type SystemPrompt, systemPrompt } from '../agent/system-prompt.ts';
import { loadedSkills, nestedInstructions, quoteSkill } from '../agent/touches.ts';
import { answerCalls } from '../calls/pipeline.ts';
import type { Transcript } from '../core/transcript.ts';
import { Hooks } from '../hooks/hooks.ts';
import { takeIntoUse } from '../hooks/owners.ts';
import type { Listener, Model, ModelRequest } from '../models/model.ts';
import { ownerName } from '../resources/hooks.ts';
import { resourcesOf } from '../resources/resources.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { goalOf } from '../runs/goal.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { redacting } from '../secrets/redacting-model.ts';
import { Toolbox } from '../tools/toolbox.ts';
import type { LateAnswers } from './late-answers.ts';
import { Prompts } from './prompts.ts';
import { describeGoal, Review } from './review.ts';

/** Joins the agent loop to one active run, its tools and its prompt. */
export class ModelAgent implements Agent {
  readonly transcript: Transcript;
  #toolbox = new Toolbox([]);
  #outsideTools: string[] = [];
  #warnings: string[] = [];
  #system: SystemPrompt = () => '';
  /** As the system prompt states it. */
  #situation: Situation = {};
  #branch: Situation = {};
  #model: { given: Model; redacting: Model } | undefined;
  readonly #hooks: Hooks;
  readonly #prompts: Prompts;
  readonly #review: Review;

  constructor(
    private readonly services: RunServices,
    private readonly run: ActiveRun<Model>,
    private readonly lateAnswers: LateAnswers,
  ) {
    this.transcript = run.transcript;
    this.#hooks = new Hooks(services, run);
    this.#prompts = new Prompts(services, run, this.#hooks);
    this.#review = new Review(services, run, this.#hooks);
    run.phase = 'thinking';
  }

  get model(): Model {
    const given = this.run.setup.model;
    if (this.#model?.given !== given) this.#model = { given, redacting: redacting(given, this.run.scope.redact) };
    return this.#model.redacting;
  }

  get listener(): Listener {
    return this.#listener('thinking');
  }

  /** Gathers what every request of this run begins with. */
  async prepare(): Promise<void> {
    const { scope, stopped } = this.run;
    const { workspace, situation } = scope.conversation;
    const { workspaces, mcp, log } = this.services;
    // A fork asks its model while its files are being copied. Only servers and hooks, which run among them, must wait.
    const copy = workspaces.unfinishedCopyOf(scope.conversation);
    const early = copy && resourcesOf(this.services, scope, copy.source);
    const mustWait =
      early && Object.keys(scope.config.mcp).length + early.hooks().items.length + early.servers().items.length > 0;
    if (mustWait) await waitUnlessAborted(copy.done, stopped);
    this.#readWorkspace(mustWait ? workspace : (copy?.source ?? workspace));
    if (!mustWait) copy?.done.then(() => this.#readWorkspace(workspace)).catch(log);
    const [outside, files] = await Promise.all([
      mcp.tools(scope, stopped),
      situation ? {} : filesOf(copy?.source ?? workspace),
      this.transcript.load(),
      scope.redact.refresh(),
    ]);
    this.#situation = situation ? JSON.parse(situation) : { ...this.#present, ...this.#redacted(files) };
    if (!situation)
      this.services.store.conversations.update(this.run.id, { situation: JSON.stringify(this.#situation) });
    this.#outsideTools = outside.map(({ name }) => name);
    this.#toolbox = Toolbox.of([...this.services.tools, ...outside], scope.conversation.tools);
  }

  #readWorkspace(directory: string): void {
    const { scope } = this.run;
    const resources = resourcesOf(this.services, scope, directory);
    // Read now, so that nothing which the run itself writes counts before the next one.
    this.#warnings = warningsOf(resources, shownWorkspace(scope.conversation));
    this.#system = systemPrompt(scope, resources, scope.conversation.tools?.split(',').includes('delegate') ?? true);
    this.#branch = this.#redacted(branchOf(directory));
  }

  /** Says what is skipped, and runs the SessionStart hooks if `source` is given. */
  async begin(source: 'startup' | 'resume' | undefined): Promise<void> {
    const { id, scope } = this.run;
    if (scope.conversation.kind === 'delegate') return;
    for (const text of this.#warnings.map((each) => scope.redact(each))) {
      const isTold = this.transcript.entries.some((entry) => entry.type === 'notice' && entry.text === text);
      if (!isTold) this.services.conversations.noteForPerson(id, 'setup', text, 'warning');
    }
    if (source) await this.#startSession(source);
  }

  async #startSession(source: string): Promise<void> {
    const subject = { names: [source] };
    if (this.run.scope.conversation.kind === 'delegate' || this.#hooks.matching('SessionStart', subject).length === 0)
      return;
    await waitUnlessAborted(this.run.workspaceReady, this.run.stopped);
    this.#prompts.tell(await this.#hooks.fire('SessionStart', { source, model: this.model.id }, subject));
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
    const { conversations } = this.services;
    const { id, scope } = this.run;
    this.#takeUpSkillHooks(calls);
    await answerCalls(calls, { ...this.run.callContext(this.#toolbox), hooks: this.#hooks });
    const notices = nestedInstructions(scope, resourcesOf(this.services, scope), calls, () => this.transcript.entries);
    if (notices.length > 0) conversations.append(id, notices);
    conversations.changed(id);
  }

  /** A skill's hooks hold from the call that reads it. */
  #takeUpSkillHooks(calls: EntryOf<'tool_call'>[]): void {
    const { scope, id } = this.run;
    const owners = loadedSkills(scope, resourcesOf(this.services, scope), calls).map(({ name }) =>
      ownerName('skill', name),
    );
    takeIntoUse(this.services, id, owners);
  }

  takeInput(): Promise<void> {
    this.lateAnswers.take();
    this.run.takeMessages();
    return this.#prompts.prepare();
  }

  review(): Promise<boolean> {
    return this.#review.sendsBack();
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
      const trigger = run.row ? 'auto' : 'manual';
      await this.#hooks.fire('PreCompact', { trigger, custom_instructions: '' }, { names: [trigger] });
      const { head } = run.scope.conversation;
      const summary = await summarise({
        model: this.model,
        request: this.request(),
        listener: { ...this.#listener('summarising'), onDraft: () => {} },
        overflowed,
        messages: store.entries.messages(head),
        terminals: run.scope.redact(await terminals.describe(run.id)),
        skillsIn: (entries) => this.#skillsIn(entries),
      });
      if (!summary) return false;
      // Notices that were appended while the summary was being written are not in it.
      summary.keep ??= this.transcript.entries.find(({ id }) => id > (head ?? 0))?.id ?? null;
      conversations.append(run.id, [summary], () => summary.usage && run.charge(summary.usage));
      await this.#startSession('compact');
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

  #skillsIn(entries: StoredEntry[]): { name: string; text: string }[] {
    const { scope } = this.run;
    const resources = resourcesOf(this.services, scope);
    return loadedSkills(scope, resources, entries).map((skill) => {
      const folder = resources.pathIn(shownWorkspace(scope.conversation), skill.folder);
      return { name: skill.name, text: scope.redact(quoteSkill(skill, folder)) };
    });
  }

  get #present(): Situation {
    const { scope, deadline, id } = this.run;
    const goal = describeGoal(goalOf(this.services.store.runs.latest(id)));
    return { ...presentSituation(scope, deadline), ...this.#branch, ...(goal && { goal: scope.redact(goal) }) };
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
