import { AgtError, UsageError } from '../../base/errors.ts';
import type { Attachment } from '../../protocol/shapes/attachment.ts';
import type { Caller, RunOptions } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Ending, Run } from '../../storage/runs.ts';
import { loadConfig } from '../config/load.ts';
import { titleOf } from '../core/conversations.ts';
import { isRemote } from '../core/copy-roots.ts';
import { Halt, Interruption } from '../core/halt.ts';
import { Transcript } from '../core/transcript.ts';
import { requireGuardsInPlace } from '../sandbox/tampering.ts';
import { ActiveRun } from './active-run.ts';
import type { Ability, Driver } from './driver.ts';
import { closeCalls, DONE, Endings, isAwaited } from './endings.ts';
import { notify } from './notify.ts';
import { enqueue, takeQueue } from './queue.ts';
import type { RunServices } from './services.ts';
import { type Current, type Setup, setUp, termsOf } from './setup.ts';

/** The one lifecycle: starts, steers, stops and resumes runs, whoever drives them. A conversation has one at a time. */
export class Runs {
  readonly #active = new Map<string, { run: ActiveRun; ended: Promise<unknown> }>();
  readonly #drivers = new Map<Conversation['driver'], Driver>();
  readonly #endings: Endings;

  constructor(private readonly services: RunServices) {
    const { store, machines, bus, conversations } = services;
    this.#endings = new Endings(services);
    store.runs.interruptAll('the daemon ended during the run. `agt resume` goes on');
    machines.local.link.on('lost', () => {
      const lost = 'the pty host ended during the run';
      for (const run of this.allActive().filter(({ scope }) => !isRemote(scope.conversation))) {
        run.stop(run.row && run.setup.resumable ? new Interruption(`${lost}. \`agt resume\` goes on`) : new Halt(lost));
      }
    });
    bus.listen(({ event, payload }) => {
      if (event !== 'request.opened' && event !== 'request.closed') return;
      for (const { id } of conversations.delegationChain(payload.conversation)) conversations.changed(id);
      const scope = this.active(payload.conversation)?.scope;
      if (scope && event === 'request.opened') notify(services, scope, payload.request);
    });
  }

  /** If the driver cannot resume, the runs that the last daemon left it are closed. */
  addDriver(driver: Driver): void {
    const { store, log } = this.services;
    this.#drivers.set(driver.name, driver);
    for (const id of driver.can.resume ? [] : store.runs.unfinished()) {
      if (store.conversations.get(id)?.driver === driver.name) this.stop(id, new Halt('the daemon ended')).catch(log);
    }
  }

  /** Lays `options` over `current`, and throws for anything that would keep a run from starting. It changes nothing. */
  async setUp(
    caller: Caller,
    options?: RunOptions,
    current?: Current,
    config = loadConfig(this.services.paths),
  ): Promise<Setup> {
    const model = options?.model ?? current?.model ?? config.model;
    const claimant = [...this.#drivers.values()].find((driver) => driver.claims?.(model, config));
    const driver = current?.driver === 'mcp' ? this.#driver('mcp') : (claimant ?? this.#driver('model'));
    return setUp(this.services, driver, caller, options, current, config);
  }

  /** Whether the conversation's driver can do this. A race has no driver: it is no more than its contestants. */
  can({ driver: name }: Conversation, ability: Ability): boolean {
    const driver = this.#drivers.get(name);
    return Boolean(ability === 'compact' ? driver?.compact : driver?.can[ability]);
  }

  active(id: string): ActiveRun | undefined {
    return this.#active.get(id)?.run;
  }

  allActive(): ActiveRun[] {
    return [...this.#active.values()].map(({ run }) => run);
  }

  /** Resolves once the conversation's active run, if it has one, has ended. */
  async ended(id: string): Promise<void> {
    await this.#active.get(id)?.ended;
  }

  /** Waits out a run that would take a message and never answer it. Call `send` or `resume` straight after. */
  async awaitEnding(id: string): Promise<void> {
    while (this.active(id)?.takesMessages === false) await this.ended(id);
  }

  latest(id: string): Run | undefined {
    const run = this.services.store.runs.latest(id);
    return run && this.#endings.complete(run);
  }

  /** Starts a run with this message, or steers the one that is active or unfinished. */
  send(id: string, text: string, setup: Setup, attachments?: Attachment[]): void {
    const { services } = this;
    const latest = this.latest(id);
    const active = this.active(id);
    if (active) {
      this.configure(id, setup);
      enqueue(services, id, text, attachments);
      active.steer();
    } else if (latest && (latest.status === 'interrupted' || new Transcript(services.store, id).openCalls.length > 0)) {
      enqueue(services, id, text, attachments);
      this.#reopen(latest, setup);
    } else this.begin(id, setup, text, attachments);
  }

  /** Starts a run where none is active. One without a message is for a driver that brings its own work. */
  begin(id: string, setup: Setup, text?: string, attachments?: Attachment[]): ActiveRun {
    const { store, conversations } = this.services;
    this.configure(id, setup);
    // A fork of a running conversation starts with calls that are its parent's to make.
    const forked = 'The conversation was forked before this call finished. Check what it did before repeating it.';
    closeCalls(this.services, id, forked);
    takeQueue(this.services, id);
    conversations.append(id, text === undefined ? [] : [{ type: 'user', text, attachments }], ([message]) => {
      store.runs.begin(id, message?.id ?? null, termsOf(setup.options));
      const title = conversations.get(id).title || titleOf(text ?? '');
      if (title) store.conversations.update(id, { title });
    });
    return this.#launch(id, setup);
  }

  resume(id: string, setup: Setup): void {
    const latest = this.latest(id);
    if (!latest || latest.status === 'done') {
      throw new UsageError(`${id} has no unfinished run. Continue it with \`agt send ${id} TEXT\`.`);
    }
    if (this.active(id)) this.configure(id, setup);
    else this.#reopen(latest, setup);
  }

  /** Summarises the transcript, as a run that shows and can be stopped like any other. Throws unless it succeeds. */
  async compact(id: string, setup: Setup): Promise<void> {
    const run = new ActiveRun(this.services, id, setup);
    if (this.active(id) || run.transcript.openCalls.length > 0) {
      throw new AgtError('A run compacts by itself when it needs to. Wait for this one to end, or stop it.');
    }
    const { reason } = await this.#drive(run, async (driver) => {
      if (!(await driver.compact?.(run))) throw new AgtError('There is nothing to summarise yet.');
    });
    if (reason) throw new AgtError(run.stopped.aborted ? `No summary was made: ${reason}.` : reason);
  }

  /** Applies what was asked for, from the next step on. */
  configure(id: string, setup: Setup): void {
    const { store, conversations } = this.services;
    const { settings, options } = setup;
    const before = conversations.get(id);
    if (this.active(id) && settings.driver !== before.driver) {
      throw new UsageError(
        `A run cannot go from ${before.model} to ${settings.model} while it is under way. \`agt stop ${id}\` first.`,
      );
    }
    conversations.update(id, { ...settings, unread: 0 });
    for (const name of ['model', 'mode'] as const) {
      if (settings[name] === before[name]) continue;
      conversations.noteForPerson(id, 'settings', `The ${name} is now ${settings[name]}.`);
    }
    this.#handDown(before, setup);
    const active = this.active(id);
    const run = this.latest(id);
    if (!active || !run) return;
    store.runs.setTerms(run.id, termsOf(options, run));
    if (options.timeout) active.setTimeout(options.timeout);
    if (settings.model !== active.setup.model.id) active.switchTo(setup);
  }

  /** Ends the run and its delegates. An interrupted run is closed too, with its requests, as is a paused delegate. */
  async stop(id: string, halt = new Halt('stopped by a person')): Promise<void> {
    const { store } = this.services;
    const ending = this.#endings.of(halt);
    const before = this.latest(id);
    if (before?.pause && store.conversations.get(id)?.kind === 'delegate') this.#endings.record(before, ending);
    this.active(id)?.stop(halt);
    const delegates = store.conversations.children(id).filter(({ kind }) => kind === 'delegate');
    await Promise.all([this.ended(id), ...delegates.map((delegate) => this.stop(delegate.id, halt))]);
    const latest = this.latest(id);
    if (latest?.status !== 'interrupted') return;
    closeCalls(this.services, id, 'The run was interrupted and then stopped, so the outcome of this call is unknown.');
    this.#endings.record(latest, ending);
  }

  /** Delegates that are not done follow their parent's mode, unless given their own, and its `--on-request`. */
  #handDown(before: Conversation, setup: Setup): void {
    const { store, conversations } = this.services;
    const { mode, permissions } = setup.settings;
    const { on_request } = setup.options;
    if (mode === before.mode && permissions === before.permissions && !on_request) return;
    for (const child of store.conversations.children(before.id)) {
      const run = this.latest(child.id);
      if (child.kind !== 'delegate' || !run || run.status === 'done') continue;
      store.runs.setTerms(run.id, termsOf({ on_request }, run));
      conversations.update(child.id, { mode: child.mode === before.mode ? mode : child.mode, permissions });
      this.#handDown(child, setup);
    }
  }

  #reopen(latest: Run, setup: Setup): void {
    const { conversation: id } = latest;
    this.configure(id, setup);
    // A limit that has ended the run once would end it again at once.
    const earlier = latest.limit ? { ...latest, steps_left: null, timeout: null } : latest;
    this.services.store.runs.reopen(latest.id, termsOf(setup.options, earlier));
    this.#endings.forget(latest);
    this.#launch(id, setup);
  }

  #launch(id: string, setup: Setup): ActiveRun {
    const run = new ActiveRun(this.services, id, setup, this.latest(id));
    if (this.#hasQueued(run)) run.steer();
    void this.#drive(run, async (driver) => {
      requireGuardsInPlace(run.scope.conversation);
      await driver.work(run);
    });
    return run;
  }

  #drive(run: ActiveRun, work: (driver: Driver) => Promise<void>): Promise<Ending> {
    const driver = this.#driver(run.setup.settings.driver);
    const ended = this.#workUntilEnded(run, () => work(driver));
    this.#active.set(run.id, { run, ended });
    this.services.conversations.changed(run.id);
    return ended;
  }

  async #workUntilEnded(run: ActiveRun, work: () => Promise<void>): Promise<Ending> {
    const { exchanges, conversations, store } = this.services;
    let ending = DONE;
    try {
      // A message can arrive while the closing snapshot is taken.
      do await run.perform(work);
      while (this.#hasQueued(run));
    } catch (error) {
      ending = this.#endings.of(run.stopped.reason ?? error);
    }
    exchanges.save(run.id);
    this.#active.delete(run.id);
    if (store.isFrozen()) return ending;
    if (run.row) this.#endings.record(run.row, ending);
    else conversations.changed(run.id);
    if (run.row && isAwaited(this.services, run.row)) notify(this.services, run.scope, ending);
    return ending;
  }

  #driver(name: Conversation['driver']): Driver {
    const driver = this.#drivers.get(name);
    if (!driver) throw new Error(`There is no driver "${name}"`);
    return driver;
  }

  #hasQueued({ id, row }: ActiveRun): boolean {
    return row !== undefined && this.services.store.runs.queued(id).length > 0;
  }
}
