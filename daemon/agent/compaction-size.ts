import { clipMiddle } from '../../base/clip.ts';
import { attachmentsOf } from '../../protocol/attachments.ts';
import { textForModel } from '../../protocol/messages.ts';
import type { StoredEntry } from '../../storage/entries.ts';
import { loadOf, tokensOf } from '../models/attachments/plan.ts';
import type { Model, ModelRequest } from '../models/model.ts';
import { tokensIn } from '../models/tokens.ts';

/** Roles, ids and separators. */
const TOKENS_PER_ENTRY = 8;

/** Every step sizes its whole request, and these never change. */
const sizes = new WeakMap<object, number>();

function remembered(subject: object, measure: () => number): number {
  const size = sizes.get(subject) ?? measure();
  sizes.set(subject, size);
  return size;
}

export const reachesModel = (entry: StoredEntry): boolean =>
  entry.type === 'notice'
    ? entry.for_model === true
    : entry.type !== 'approval' && !(entry.type === 'user' && entry.prepared?.blocked);

/** With every attachment whole, which is the most that any model is sent. */
export function sizeOf(entries: readonly StoredEntry[]): number {
  let size = textSizeOf(entries);
  for (const entry of entries) for (const attachment of attachmentsOf(entry)) size += tokensOf(attachment);
  return size;
}

function textSizeOf(entries: readonly StoredEntry[]): number {
  const measure = (entry: StoredEntry) =>
    TOKENS_PER_ENTRY + tokensIn(entry.type === 'tool_call' ? JSON.stringify(entry.input) : textForModel(entry));
  return entries.reduce((sum, entry) => sum + (reachesModel(entry) ? remembered(entry, () => measure(entry)) : 0), 0);
}

/** The part of a request that no summary can shrink. */
export const fixedSize = ({ system, tools }: ModelRequest): number =>
  tokensIn(system) + remembered(tools, () => tokensIn(JSON.stringify(tools)));

/** The model's own last count plus what has come since, or a guess from the text if that is more. */
export function requestSize(request: ModelRequest, model: Model): number {
  const { transcript } = request;
  const { placed, changedAt } = model.planAttachments(transcript);
  const guess = fixedSize(request) + textSizeOf(transcript) + loadOf(placed).tokens;
  const at = transcript.findLastIndex(({ type }) => type === 'assistant');
  const [first, last] = [transcript[0], transcript[at]];
  if (last?.type !== 'assistant' || last.model !== model.id || !last.usage) return guess;
  if (changedAt > last.id || (first?.type === 'summary' && first.id > last.id)) return guess;
  const since = transcript.slice(at + 1).filter(({ type }) => type !== 'tool_call');
  const attached = loadOf(placed.filter(({ entry }) => entry > last.id));
  return Math.max(guess, last.usage.input + last.usage.output + textSizeOf(since) + attached.tokens);
}

/** `text` within `tokens`, with its middle left out if need be. */
export function clip(text: string, tokens: number): string {
  const size = tokensIn(text);
  if (size <= tokens) return text;
  const note = '… left out …';
  return clipMiddle(text, (text.length * (tokens - tokensIn(`\n[${note}]\n`))) / size, () => note);
}
