import type { Entry } from '../../../protocol/shapes/entry.ts';
import type { Link } from './link.ts';

/** Several screenfuls, fetched in a few milliseconds. */
const PAGE = 100;
/** Memory, and the cost of a draw, do not grow with the transcript beyond this. */
const MAX_KEPT = 600;
/** The next page is fetched while the reader is still this many entries from it. */
const MARGIN = 50;

/** A window on a transcript that moves with its reader. */
export class History {
  entries: Entry[] = [];
  /** The id of the transcript's latest entry. */
  head = 0;
  hasOlder = false;
  #loading = false;
  /** The topmost entry on the screen, unless the reader is at the end. */
  #reading?: number;

  constructor(
    private readonly link: Link,
    private readonly conversation: string,
    private readonly changed: () => void,
  ) {}

  get hasNewer(): boolean {
    return (this.entries.at(-1)?.id ?? 0) < this.head;
  }

  async loadLatest(): Promise<void> {
    this.entries = await this.#page({});
    this.head = Math.max(this.head, this.entries.at(-1)?.id ?? 0);
    this.hasOlder = this.entries.length > 0;
  }

  /** Moves the window to an entry that it does not have. */
  async loadAround(id: number): Promise<void> {
    if (this.entries.some((entry) => entry.id === id)) return;
    const pages = await Promise.all([this.#page({ before: id + 1 }), this.#page({ after: id })]);
    this.entries = pages.flat();
    this.hasOlder = true;
  }

  append(entry: Entry): void {
    if (entry.id <= this.head) return;
    const wouldDropWhatIsRead = this.entries.length >= MAX_KEPT && this.#readingIndex() < MARGIN;
    if (!this.hasNewer && !wouldDropWhatIsRead) this.#extend([entry]);
    this.head = entry.id;
  }

  /** Drops the entries that a rewind has cut off. */
  cutAfter(head: number): void {
    this.entries = this.entries.filter(({ id }) => id <= head);
    this.head = head;
    if (this.entries.length === 0) this.hasOlder = false;
  }

  /** Says what is on the screen, so that what lies next to it is fetched. */
  seen(first: number, last: number, following: boolean): void {
    this.#reading = following ? undefined : this.entries[first]?.id;
    if (this.#loading || !this.link.connected) return;
    if (this.hasNewer && following) this.#load(() => this.loadLatest());
    else if (this.hasNewer && last >= this.entries.length - MARGIN) this.#load(() => this.#loadNewer());
    else if (this.hasOlder && first < MARGIN && last < MAX_KEPT - PAGE - MARGIN) this.#load(() => this.#loadOlder());
  }

  async #loadOlder(): Promise<void> {
    const before = this.entries[0]?.id;
    const page = await this.#page({ before });
    if (this.entries[0]?.id !== before) return;
    this.hasOlder = page.length > 0;
    this.entries = [...page, ...this.entries].slice(0, MAX_KEPT);
  }

  async #loadNewer(): Promise<void> {
    const after = this.entries.at(-1)?.id ?? 0;
    const page = await this.#page({ after });
    if ((this.entries.at(-1)?.id ?? 0) !== after) return;
    if (page.length > 0) this.#extend(page);
    else this.head = this.entries.at(-1)?.id ?? 0;
  }

  #extend(page: Entry[]): void {
    const all = [...this.entries, ...page];
    this.hasOlder ||= all.length > MAX_KEPT;
    this.entries = all.slice(-MAX_KEPT);
  }

  #readingIndex(): number {
    return this.#reading === undefined ? MAX_KEPT : this.entries.findIndex(({ id }) => id === this.#reading);
  }

  #page(where: { before?: number; after?: number }): Promise<Entry[]> {
    return this.link.call('conversation.entries', { conversation: this.conversation, limit: PAGE, ...where });
  }

  #load(fetch: () => Promise<void>): void {
    this.#loading = true;
    fetch()
      .finally(() => {
        this.#loading = false;
      })
      // After a failed fetch, the next draw tries again.
      .then(this.changed, () => {});
  }
}
