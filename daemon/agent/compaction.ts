import type { NewEntry, StoredEntry } from '../../storage/entries.ts';
import type { Listener, Model, ModelRequest } from '../models/model.ts';
import { tokensIn } from '../models/tokens.ts';
import { render, withAttachmentNames, writeNotes } from './compaction-notes.ts';
import { clip, fixedSize, reachesModel, requestSize, sizeOf } from './compaction-size.ts';

/** The rest of the window is for the answer, and for the estimate's error. */
const FULL = 0.8;
/** What a compacted transcript is made of: each part's share of the room, and its most tokens in a large window. */
const parts = {
  latestSteps: [0.25, 20_000],
  messages: [0.25, 20_000],
  notes: [0.15, 4000],
  terminals: [0.05, 1000],
  skills: [0.15, 20_000],
} as const;
/** Below this a part says nothing, so it gets this much even in a window that has no room. */
const MIN_PART_TOKENS = 100;
/** Assumed for the summary's own request when a person asks for one and the window is unknown. */
const USUAL_WINDOW = 32_000;
/** No model that can use tools has less, so a refusal of a smaller request is no reason to cut the task short. */
const SMALLEST_WINDOW = 4000;

export interface Compaction {
  model: Model;
  request: ModelRequest;
  listener: Listener;
  /** The provider has refused the request as too long, whatever the estimate says. */
  overflowed: boolean;
  /** Every message that the person has sent in this conversation, oldest first. */
  messages: StoredEntry[];
  /** The live terminals, in words. */
  terminals: string;
  /** The skills that these entries loaded, each with its text. */
  skillsIn(entries: StoredEntry[]): { name: string; text: string }[];
}

export function isNearlyFull(request: ModelRequest, model: Model): boolean {
  const limit = Math.min(model.context ?? Infinity, model.surchargeFrom ?? Infinity);
  return limit < Infinity && requestSize(request, model) > limit * FULL;
}

/** The summary to append, or undefined if nothing can be summarised. */
export async function summarise(compaction: Compaction): Promise<Extract<NewEntry, { type: 'summary' }> | undefined> {
  const { model, request, listener, messages, terminals } = compaction;
  const { transcript } = request;
  const window = windowOf(compaction);
  const room = window * FULL - fixedSize(request);
  const allowance = (part: keyof typeof parts) => {
    const [share, most] = parts[part];
    return Math.floor(Math.max(MIN_PART_TOKENS, Math.min(room * share, most)));
  };

  const isWorthIt = (older: StoredEntry[]) => older.some(isResponse) || sizeOf(older) > 2 * allowance('messages');
  // After a refusal, giving up the latest steps is better than giving up the run.
  const stays = [Math.min(allowance('latestSteps'), sizeOf(transcript) / 2), ...(compaction.overflowed ? [0] : [])];
  const older = stays.map((tokens) => transcript.slice(0, cutOf(transcript, tokens))).find(isWorthIt);
  if (!older) return undefined;
  const kept = transcript.slice(older.length);

  const keep = kept[0]?.id ?? null;
  const writer = { model, listener, window, length: allowance('notes') };
  const { notes, usage } = await writeNotes(older, compaction.overflowed ? undefined : request, writer);
  const said = messages
    .filter((entry) => reachesModel(entry) && (keep === null || entry.id < keep))
    .map(withAttachmentNames);
  const unseen = kept.some(isResponse) ? [] : lastCallsOf(older);
  const skills = compaction.skillsIn(older);
  const sections = [
    'The earlier part of this conversation was summarised to fit the context window. Go on from here.',
    said.length > 0 && `## The person's messages, oldest first\n\n${quote(said, allowance('messages'))}`,
    `## The work so far\n\n${notes}`,
    skills.length > 0 &&
      `## Skills that you have loaded\n\n${quote(
        skills.map(({ text }) => text),
        allowance('skills'),
      )}`,
    terminals && `## Live terminals\n\n${clip(terminals, allowance('terminals'))}`,
    unseen.length > 0 && `## Your latest calls, shortened to fit\n\n${quote(unseen, allowance('latestSteps'))}`,
  ];
  const names = skills.length > 0 ? skills.map(({ name }) => name) : undefined;
  return { type: 'summary', text: sections.filter(Boolean).join('\n\n'), keep, usage, skills: names };
}

const isResponse = ({ type }: StoredEntry) => type === 'assistant';

/** The model has not read these results yet. Left with only a summary of them, it would make the same calls again. */
function lastCallsOf(entries: StoredEntry[]): string[] {
  return entries
    .slice(entries.findLastIndex(isResponse) + 1)
    .filter(({ type }) => type === 'tool_call' || type === 'tool_result')
    .map((entry) => render(entry));
}

/** A refusal shows that the window, as agt counts tokens, is smaller than the request. */
function windowOf({ model, request, overflowed }: Compaction): number {
  const size = fixedSize(request) + sizeOf(request.transcript);
  if (overflowed) return Math.min(model.context ?? Infinity, Math.max(size, SMALLEST_WINDOW));
  return model.context ?? Math.max(size, USUAL_WINDOW);
}

/** Where the entries that stay begin: as many whole steps as fit in `tokens`, and always a message not yet answered. */
function cutOf(transcript: readonly StoredEntry[], tokens: number): number {
  const newest = transcript.findLastIndex((entry) => reachesModel(entry) && entry.type !== 'notice');
  let cut = transcript.length;
  let size = 0;
  let earliestCall = Infinity;
  for (const [index, entry] of [...transcript.entries()].reverse()) {
    size += sizeOf([entry]);
    const isUnanswered = index === newest && entry.type === 'user';
    if (entry.type === 'summary' || (size > tokens && index <= newest && !isUnanswered)) break;
    if (entry.type === 'tool_result') earliestCall = Math.min(earliestCall, entry.call);
    if ((entry.type === 'assistant' || entry.type === 'user') && entry.id < earliestCall) cut = index;
  }
  return cut;
}

/** Texts word for word. If they do not all fit, the longest are shortened first, then the middle ones left out. */
function quote(texts: string[], tokens: number): string {
  const most = Math.max(2, Math.floor(tokens / 20));
  const omitted = texts.length - most;
  const kept = omitted > 0 ? texts.toSpliced(1, omitted, `[${omitted} left out]`) : texts;
  let each = tokens;
  let left = tokens;
  for (const [index, size] of kept
    .map(tokensIn)
    .sort((a, b) => a - b)
    .entries()) {
    each = Math.floor(left / (kept.length - index));
    if (size > each) break;
    left -= size;
  }
  return kept.map((text) => clip(text, each)).join('\n\n---\n\n');
}
