import { textForModel } from '../../protocol/messages.ts';
import type { Media, ShownEntry } from './attachments/media.ts';

const NO_RESULT = 'Error: this call was interrupted, and its outcome is unknown.';
const NO_OUTPUT = '(no output)';
const GO_ON = 'Continue.';

/** What a person or a tool has said. */
export interface Said {
  text: string;
  media?: Media[] | undefined;
}

/** A tool call together with its result, so that no adapter can send one without the other. */
export interface AnsweredCall {
  id: string;
  /** Whether `id` is the one that this model gave it. */
  keepsId: boolean;
  name: string;
  input: Record<string, unknown>;
  result: Said & { error: boolean };
}

export interface AssistantTurn {
  role: 'assistant';
  text: string;
  calls: AnsweredCall[];
  /** `reasoning` and `native` are set only when the turn goes back to the model that wrote it. */
  reasoning: string;
  native: unknown;
}

export type Turn = ({ role: 'user' } & Said) | AssistantTurn;

export interface Recipient {
  /** `PROVIDER/MODEL`. */
  model: string;
  /** The wire API and the address, since a provider's name can be pointed elsewhere. */
  server: string;
  /** The pattern that the server requires of tool call ids. */
  callId?: RegExp;
  /** Signatures up to this entry are not sent: the server refused them, or what they cover has changed. */
  refusedUpTo?: number;
}

/** What is stored as an entry's `opaque`: an adapter's own data, and the only server that it is sent back to. */
export interface NativeData {
  server: string;
  native: unknown;
  /** The recipient's `refusedUpTo` when this response was made, kept so that later runs know it too. */
  refusedUpTo?: number | undefined;
}

/**
 * Readies a transcript for any model. The turns begin with the user's, end with the user's or with results, and none
 * is empty. Call ids are unique. A longer transcript gives the same turns and then more, which keeps caches warm.
 */
export function handOff(transcript: readonly ShownEntry[], recipient: Recipient): Turn[] {
  const turns: Turn[] = [];
  const calls = new Map<number, AnsweredCall>();
  const observed = new Set<number>();
  const takenIds = new Set<string>();
  // A signature may cover all earlier messages, so those made before a summary replaced them are invalid.
  const staleUpTo = Math.max(recipient.refusedUpTo ?? 0, transcript[0]?.type === 'summary' ? transcript[0].id : 0);
  let response: AssistantTurn | undefined;
  let isOwn = false;

  for (const entry of transcript) {
    if (entry.type === 'assistant') {
      isOwn = entry.model === recipient.model;
      const native = isOwn && entry.id > staleUpTo ? nativeDataFor(entry.opaque, recipient.server) : undefined;
      const reasoning = native === undefined ? '' : (entry.reasoning ?? '');
      response = { role: 'assistant', text: entry.text.trim() && entry.text, calls: [], reasoning, native };
      turns.push(response);
    } else if (entry.type === 'tool_call' && entry.observed) {
      // A model that saw these as calls would try to make them.
      observed.add(entry.id);
      if (response) response.text += `\n[${entry.name}: ${entry.text}]`;
    } else if (entry.type === 'tool_result' && observed.has(entry.call)) {
      turns.push({ role: 'user', text: `[agt] The result of ${entry.name}:\n${entry.text.trim() || NO_OUTPUT}` });
    } else if (entry.type === 'tool_call') {
      const given = isOwn ? entry.provider_id : undefined;
      const keepsId = !!given && !takenIds.has(given) && (recipient.callId?.test(given) ?? true);
      const id = keepsId ? given : inventId(entry.id, takenIds);
      const { name, input } = entry.sent ?? entry;
      const call = {
        id,
        keepsId,
        name: safeName(name),
        input,
        result: { text: NO_RESULT, error: true },
      };
      takenIds.add(id);
      calls.set(entry.id, call);
      response?.calls.push(call);
    } else if (entry.type === 'tool_result') {
      const call = calls.get(entry.call);
      const { text, error, media } = entry;
      if (call) call.result = { text: text.trim() ? text : NO_OUTPUT, error, media };
    } else if (entry.type === 'user' || entry.type === 'summary') {
      turns.push({ role: 'user', text: textForModel(entry), media: entry.media });
    } else if (entry.type === 'notice' && entry.for_model) {
      turns.push({ role: 'user', text: `[agt] ${entry.text}` });
    }
  }
  return alternate(turns.filter((turn) => turn.text.trim() || hasCalls(turn)));
}

const hasCalls = (turn: Turn) => turn.role === 'assistant' && turn.calls.length > 0;

/** Joins the user's consecutive turns, and supplies one wherever the model would have nothing to respond to. */
export function alternate(turns: Turn[]): Turn[] {
  const result: Turn[] = [];
  const prompt = () => {
    const last = result.at(-1);
    if (!last || (last.role === 'assistant' && !hasCalls(last))) result.push({ role: 'user', text: GO_ON });
  };
  for (const turn of turns) {
    if (turn.role === 'assistant') prompt();
    const last = result.at(-1);
    if (turn.role === 'user' && last?.role === 'user') {
      last.text += `\n\n${turn.text}`;
      last.media = [...(last.media ?? []), ...(turn.media ?? [])];
    } else result.push(turn);
  }
  prompt();
  return result;
}

function nativeDataFor(opaque: unknown, server: string): unknown {
  const stored = opaque as Partial<NativeData> | undefined;
  return stored?.server === server ? stored.native : undefined;
}

/** Nine letters and digits satisfy every provider's rule. */
function inventId(entry: number, taken: Set<string>): string {
  for (let number = entry; ; number++) {
    const id = `c${number.toString(36).padStart(8, '0')}`;
    if (!taken.has(id)) return id;
  }
}

/** A model can call a tool by any name, but not every name can be sent back. */
const safeName = (name: string) => name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
