import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../protocol/errors.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { Span } from '../../storage/workspaces.ts';
import type { Core } from '../core.ts';
import { Activity, foreignFiles } from './activity.ts';
import type { Archives, Site } from './archives.ts';
import { formatBytes, MAX_FILE_BYTES, OverLimit } from './limits.ts';
import { listNames } from './names.ts';
import { type Place, placeOf, sharesFiles } from './place.ts';
import { readHead, repositoryAt } from './repository.ts';
import type { Snapshot } from './snapshot.ts';

/** Starting git holds up the event loop for a few milliseconds, so the first model request goes out ahead of it. */
const HEAD_START_MS = 10;
/** Finding out that a directory is over a limit takes seconds, so the verdict stands for a while. */
const OVER_LIMIT_MS = 10 * 60_000;

interface Recording {
  conversation: string;
  message: number | null;
  activity: Activity;
  place?: Place;
  overlap?: string;
  open?: { span: Span; before: Snapshot };
  /** Its steps, one after another. It never rejects. */
  queue: Promise<void>;
}

/** Takes the snapshots around runs, and notes which runs overlap. */
export class Recorder {
  /** Settles once the spans that the last daemon left open are closed. */
  readonly recovered: Promise<void>;
  readonly #recordings = new Map<string, Recording>();
  readonly #overLimit = new Map<string, { error: OverLimit; until: number }>();

  constructor(
    private readonly core: Core,
    private readonly archives: Archives,
  ) {
    core.bus.listen((published) => this.#recordings.get(published.payload.conversation)?.activity.observe(published));
    this.recovered = this.#closeInterrupted().catch(core.log);
  }

  isRecording(conversation: string): boolean {
    return this.#recordings.has(conversation);
  }

  begin(conversation: Conversation, message: number | null): Promise<void> {
    const { id } = conversation;
    // A delegate's work is part of the run that it works for.
    const working = this.core.conversations.chainOfCommand(id).flatMap(({ id }) => this.#recordings.get(id) ?? []);
    if (working[0]) return working[0].queue;
    const resumed = message === null || this.core.store.workspaces.spansFrom(message).length > 0;
    const recording: Recording = { conversation: id, message, activity: new Activity(resumed), queue: this.recovered };
    this.#recordings.set(id, recording);
    return this.#step(recording, async () => {
      await sleep(HEAD_START_MS);
      const place = await placeOf(conversation, this.archives);
      recording.place = place;
      const known = this.#overLimit.get(place.root);
      if (known && known.until > Date.now()) throw known.error;
      await this.archives.use(place.home, async ({ folder }) => {
        const started = Date.now();
        const before = await folder(place.root).snapshot(() => this.#mayTidy(place));
        await this.#open(recording, place, before, started);
      });
    });
  }

  async end(conversation: string): Promise<void> {
    const recording = this.#recordings.get(conversation);
    if (!recording) return;
    await this.#step(recording, async () => {
      if (recording.open) await this.archives.use(recording.open.span.home, (site) => this.#close(recording, site));
    });
    this.#recordings.delete(conversation);
  }

  /** Settles once the snapshot that a live run starts from has been taken. */
  async begun(conversation: string): Promise<void> {
    await this.recovered;
    await this.#recordings.get(conversation)?.queue;
  }

  /** Ends a live run's span and begins another, which it returns, so that a fork can start from between the two. */
  async split(conversation: string): Promise<Span | undefined> {
    const recording = this.#recordings.get(conversation);
    if (!recording) return undefined;
    await this.#step(recording, async () => {
      const { open, place } = recording;
      if (!open || !place) return;
      await this.archives.use(place.home, async (site) => {
        const started = Date.now();
        const now = await site.folder(place.root).snapshot();
        await this.#close(recording, site, now);
        await this.#open(recording, place, now, started);
      });
    });
    return recording.open?.span;
  }

  /** Says that `by` changes files in a place, which the live runs there cannot tell from their own work. */
  disturb(where: Place, by: string): string | undefined {
    const others = [...this.#recordings.values()].filter(
      ({ conversation, place }) =>
        conversation !== by && place && sharesFiles(place, where) && !this.#overLimit.has(place.root),
    );
    for (const other of others.filter(({ overlap }) => overlap === undefined)) {
      other.overlap = by;
      const span = other.open?.span;
      if (span) this.core.store.workspaces.setDetails(span.id, { ...span.details, overlap: by });
    }
    return others[0]?.conversation;
  }

  /** Gives a conversation a warning, unless it has had that one. */
  warn(conversation: string, text: string): void {
    const { store, conversations } = this.core;
    if (store.workspaces.isNewWarning(conversation, text)) conversations.note(conversation, text, 'warning');
  }

  #mayTidy({ home, root }: Place): boolean {
    return root === home && ![...this.#recordings.values()].some(({ open }) => open?.span.root === root);
  }

  #step(recording: Recording, step: () => Promise<void>): Promise<void> {
    recording.queue = recording.queue
      .then(step)
      .catch((error) => this.#giveUp(recording, error))
      .catch(this.core.log);
    return recording.queue;
  }

  async #open(recording: Recording, place: Place, before: Snapshot, started: number): Promise<void> {
    const repository = await repositoryAt(place.root);
    const head = repository && (await readHead(repository));
    this.#overLimit.delete(place.root);
    const other = this.disturb(place, recording.conversation);
    recording.overlap ??= other;
    const details = { head, overlap: recording.overlap };
    recording.open = {
      span: this.#addSpan(recording, place, { state: 'open', started, before: before.id, details }),
      before,
    };
    this.#nameUncaptured(recording.conversation, before);
  }

  async #close(recording: Recording, { archive, folder }: Site, now?: Snapshot): Promise<void> {
    if (!recording.open) return;
    const { activity, open } = recording;
    const { span, before } = open;
    const after = now ?? (activity.hasActed ? await folder(span.root).snapshot() : before);
    // Nobody else edits a copy, and a run that was overlapped is taken back whole or not at all.
    const mayBeMixed = span.root === span.home && !recording.overlap;
    const { changes } = mayBeMixed ? await archive.delta(before, after) : { changes: [] };
    const foreign = await foreignFiles(activity, { ...span, before, after, changes });
    this.core.store.workspaces.closeSpan(span.id, after.id, { ...span.details, overlap: recording.overlap, foreign });
    recording.open = recording.overlap = undefined;
    this.#nameUncaptured(recording.conversation, after);
  }

  #addSpan(recording: Recording, place: Place, rest: Pick<Span, 'state' | 'started' | 'before' | 'details'>): Span {
    const { workspaces } = this.core.store;
    const { conversation, message } = recording;
    const family = workspaces.familyOf(this.core.conversations.chainOfCommand(conversation).at(-1)?.id ?? conversation);
    return workspaces.addSpan({ ...place, ...rest, conversation, family, message, after: null });
  }

  #nameUncaptured(conversation: string, { uncaptured }: Snapshot): void {
    if (uncaptured.length === 0) return;
    const names = listNames(uncaptured.map(([name]) => name));
    const why = `too big to snapshot (over ${formatBytes(MAX_FILE_BYTES)}) or unreadable`;
    this.warn(conversation, `These are ${why}, so diff, undo and pick leave them alone: ${names}`);
  }

  #giveUp(recording: Recording, error: unknown): void {
    const { conversation, place, open } = recording;
    recording.open = undefined;
    if (!place) throw error;
    if (error instanceof OverLimit && this.#overLimit.get(place.root)?.error !== error) {
      this.#overLimit.set(place.root, { error, until: Date.now() + OVER_LIMIT_MS });
    }
    if (open) this.core.store.workspaces.setState([open.span.id], 'unrecorded');
    else this.#addSpan(recording, place, { state: 'unrecorded', started: Date.now(), before: null, details: {} });
    const why = messageOf(error);
    this.warn(conversation, `No snapshots of ${place.root}: ${why}. The run goes ahead, without diff, undo or fork.`);
  }

  /** The sooner this is done, the fewer of the person's later edits are taken for the run's. */
  async #closeInterrupted(): Promise<void> {
    const { workspaces } = this.core.store;
    const closings = workspaces
      .openSpans()
      .map(({ id, home, root, details }) =>
        this.archives
          .use(home, async ({ folder }) => workspaces.closeSpan(id, (await folder(root).snapshot()).id, details))
          .catch(() => workspaces.setState([id], 'unrecorded')),
      );
    await Promise.all(closings);
  }
}
