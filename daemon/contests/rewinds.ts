import { AgtError, UsageError } from '../../base/errors.ts';
import type { Params } from '../../protocol/methods/index.ts';
import type { Revised, Rewound } from '../../protocol/methods/workspaces.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { StoredEntry } from '../../storage/entries.ts';
import type { Rewind } from '../../storage/rewinds.ts';
import { listNames, nameOf } from '../../system/names.ts';
import { Halt } from '../core/halt.ts';
import { requirePerson } from '../runs/guard.ts';
import type { Runs } from '../runs/runs.ts';
import type { RunServices } from '../runs/services.ts';
import { statesOf } from '../terminals/shell-states.ts';
import { choiceOf } from '../workspaces/revisions/doubts.ts';
import { type Outcome, UNCHANGED } from '../workspaces/revisions/revision.ts';
import type { FileRewind } from '../workspaces/revisions/rewind.ts';
import { quote } from '../workspaces/timeline/history.ts';
import { editedSince, withAdvice } from './advice.ts';
import { ownerOf } from './family.ts';
import { cutTail, joinTail } from './tails.ts';

/** Takes a conversation and its files back to an earlier entry, and forward again. Nothing is destroyed on the way. */
export class Rewinds {
  constructor(
    private readonly services: RunServices,
    private readonly runs: Runs,
  ) {}

  async rewind(params: Params<'conversation.rewind'>): Promise<Rewound> {
    const { to, only, except, caller } = params;
    const { store, conversations, terminals } = this.services;
    if (caller) await requirePerson(this.services, caller, 'Rewinding');
    const found = ownerOf(this.services, params);
    const { id } = found;
    if (found.kind === 'race' || (only !== 'files' && !this.runs.can(found, 'fork'))) {
      const advice = found.kind === 'race' ? 'Name one of its contestants' : '`--only files` takes its changes back';
      throw new UsageError(`${found.name ?? id} has no history of its own to rewind. ${advice}.`);
    }
    this.#targetIn(found, to);
    await this.runs.stop(id, new Halt('it was rewound'));
    // Stopping puts a queued message into the transcript.
    const target = this.#targetIn(conversations.get(id), to);
    const base = store.entries.parentOf(target.id);
    const what = target.type === 'user' ? `the message ${quote(target.text)}` : `the step at entry ${target.id}`;
    const shells = statesOf(this.services, id, target.id);

    const files = only !== 'conversation' && {
      what: `rewind to before ${what}`,
      from: target.id,
      ...choiceOf(params),
      except,
    };
    const outcome = await this.#commit(id, files, editedSince('rewind'), (changeSets) => {
      const tail = only === 'files' ? undefined : cutTail(this.services, id, base);
      store.rewinds.add({ conversation: id, target: target.id, tail, changeSets });
    });
    const message = target.type === 'user' ? target.text : null;
    const rewound = { ...outcome, conversation: id, what, entry: target.id, message };
    if (outcome.undecided) return rewound;
    if (only !== 'files') this.#announce(id, base);
    if (only === 'files') this.#tellOfFiles(id, `took back your file changes from ${what} on`, outcome);
    if (only === 'conversation') {
      conversations.tellModel(
        id,
        'workspace',
        'The person rewound the conversation to here, and kept the files as later work left them.',
      );
    }
    if (only !== 'files') await terminals.restoreShells(shells);
    return rewound;
  }

  /** Reverses the latest rewind or undo. */
  async redo(named: Params<'workspace.redo'>): Promise<Revised> {
    const { store, workspaces } = this.services;
    const conversation = ownerOf(this.services, named);
    const undoneAt = (await workspaces.lastUndoneAt(conversation)) ?? 0;
    const rewind = store.rewinds.latest(conversation.id);
    const advice = 'They have been edited since. Set those edits aside and redo again.';
    if (rewind && rewind.at >= undoneAt) return this.#returnTo(rewind, advice);
    return withAdvice(workspaces.redo(conversation), advice);
  }

  /** What has been said since the rewind is cut off in its turn, so that another redo returns to that. */
  async #returnTo(rewind: Rewind, advice: string): Promise<Revised> {
    const { store, conversations, terminals } = this.services;
    const { conversation: id, tail, changeSets: restore } = rewind;
    const { head } = conversations.get(id);
    const next = tail && firstBesidesNotices(store.entries.backwards(head), tail.base);
    const shells = { ...(next && statesOf(this.services, id, next.id)), ...tail?.shells };
    const what = 'what the rewind took';

    const files = restore !== undefined && { what: 'redo of a rewind', from: next?.id, restore };
    const outcome = await this.#commit(id, files, advice, (changeSets) => {
      if (store.rewinds.latest(id)?.id !== rewind.id || (tail && conversations.get(id).head !== head)) {
        throw new AgtError(`${id} has just changed. Look at \`agt log ${id}\`, and redo again if you still want to.`);
      }
      store.rewinds.delete(rewind.id);
      if (!tail) return;
      const since = cutTail(this.services, id, tail.base);
      if (next) store.rewinds.add({ conversation: id, target: next.id, tail: since, changeSets });
      else store.conversations.delete(since.archive);
      joinTail(this.services, id, tail);
    });
    if (tail) this.#announce(id, tail.base);
    else this.#tellOfFiles(id, 'put back the file changes that they had taken back', outcome);
    await terminals.restoreShells(shells);
    return { ...outcome, conversation: id, what };
  }

  /** Changes the files, if any are meant, and calls `record` in the transaction that makes that final. */
  async #commit(
    id: string,
    files: Omit<FileRewind, 'commit'> | false,
    advice: string,
    record: (takenBack?: number[]) => void,
  ): Promise<Outcome> {
    const { store, conversations, workspaces } = this.services;
    const commit = (takenBack?: number[]) => {
      if (this.runs.active(id)) throw new AgtError(`${id} is running. End it with \`agt stop ${id}\`, and try again.`);
      record(takenBack);
    };
    if (files) return withAdvice(workspaces.rewind(conversations.get(id), { ...files, commit }), advice);
    store.transaction(commit);
    return UNCHANGED;
  }

  /** A message, or the response that holds a call: its calls cannot be parted from their results. */
  #targetIn({ id, name, head }: Conversation, to: number | undefined): StoredEntry {
    const { entries } = this.services.store;
    const messages = entries.messages(head);
    let [target] =
      to === undefined ? messages.slice(-1) : entries.after(head, to - 1, 1).filter((entry) => entry.id === to);
    for (const earlier of target?.type === 'tool_call' ? entries.backwards(target.id) : []) {
      if (earlier.type === 'assistant' || earlier.type === 'tool_call') target = earlier;
      if (earlier.type !== 'tool_call') break;
    }
    if (target && ['user', 'assistant', 'tool_call'].includes(target.type)) return target;
    if (to === undefined) throw new UsageError(`${name ?? id} has had no message, so there is nothing to rewind.`);
    const latest = messages.slice(-10).map((message) => message.id);
    throw new UsageError(
      `Entry ${to} is not a message or a call of ${name ?? id}. \`agt log ${id} --json\` has their ids${latest.length > 0 ? `; the latest messages are ${latest.join(', ')}` : ''}.`,
    );
  }

  #announce(conversation: string, head: number | null): void {
    this.services.bus.publish('conversation.rewound', { conversation, head });
    this.services.conversations.changed(conversation);
  }

  #tellOfFiles(id: string, deed: string, { files }: Outcome): void {
    const names = listNames(files.map(nameOf)) || 'none';
    this.services.conversations.tellModel(id, 'workspace', `The person ${deed}: ${names}.`);
  }
}

/** The earliest entry past `base` that is no notice. */
function firstBesidesNotices(newestFirst: Iterable<StoredEntry>, base: number | null): StoredEntry | undefined {
  let first: StoredEntry | undefined;
  for (const entry of newestFirst) {
    if (entry.id <= (base ?? 0)) break;
    if (entry.type !== 'notice') first = entry;
  }
  return first;
}
