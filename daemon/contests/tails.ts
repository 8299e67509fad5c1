// Cuts off the end of a conversation, and joins it on again. Call these in a transaction.
import type { Tail } from '../../storage/rewinds.ts';
import { newId } from '../core/conversations.ts';
import type { Core } from '../core/core.ts';
import { statesOf } from '../terminals/shell-states.ts';

/** Hands everything after entry `base` to an archive, so that the conversation again owns one unbroken stretch. */
export function cutTail(core: Core, id: string, base: number | null): Tail {
  const { conversations, entries, runs } = core.store;
  const { head, title, context_used } = core.conversations.get(id);
  const [first] = entries.after(head, base ?? 0, 1);
  const archive = `${id}~${newId(8)}`;
  entries.handOver(id, archive, base ?? 0);

  const all = runs.of(id);
  const later = all.filter(({ message }) => (message ?? 0) > (base ?? 0));
  const current = all.at(-later.length - 1);
  for (const run of later) runs.delete(run.id);
  if (current && later[0]?.message !== first?.id) {
    const reason = `it was rewound. \`agt resume ${id}\` goes on`;
    runs.end(current.id, { status: 'stopped', reason, limit: null, pause: null });
  }
  for (const { delegate, call } of runs.owedTo(id)) if (call > (base ?? 0)) runs.clearStarted(delegate, call);

  const [response] = entries.lastStep(base);
  const usage = response?.type === 'assistant' ? response.usage : undefined;
  const used = usage ? usage.input + usage.output : 0;
  conversations.update(id, { head: base, title: base === null ? '' : title, context_used: used });
  const shells = statesOf(core, id);
  return { archive, base, head, title, context_used, shells, runs: [...(current ? [current] : []), ...later] };
}

/** The conversation must end at the tail's base. */
export function joinTail({ store }: Core, id: string, { archive, head, title, context_used, runs }: Tail): void {
  store.entries.handOver(archive, id, 0);
  for (const run of runs) store.runs.restore(run);
  store.conversations.update(id, { head, title, context_used });
}
