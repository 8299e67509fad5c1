import { yieldIfDue } from '../../base/yield.ts';
import type { conversationMethods } from '../../protocol/methods/conversations.ts';
import type { Conversation } from '../../storage/conversations.ts';
import { runJob } from '../../system/jobs.ts';
import { publicEntry } from '../core/conversations.ts';
import { withAttachments } from '../runs/attach.ts';
import { openConversation } from '../runs/creation.ts';
import { removeConversations, removeIfUnused } from '../runs/removal.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';
import type { Watchers } from './watchers.ts';

const PAGE = 200;
const SEARCH_RESULTS = 50;
const MAX_FOUND = 1000;
/** More than a row of any window. */
const LINE = 300;

export function conversationHandlers(services: Services, watchers: Watchers): HandlersOf<typeof conversationMethods> {
  const { conversations, overview, runs, control, store, exchanges, paths } = services;

  /** Acts on the conversation that `target` names, and answers with how it then stands. */
  async function acting(target: { conversation?: string; cwd?: string }, act: (on: Conversation) => Promise<void>) {
    const conversation = conversations.resolve(target);
    await act(conversation);
    return overview.get(conversation.id);
  }

  return {
    async 'conversation.create'(params, connection) {
      const progress = (text: string) => connection.notify('progress', { text });
      const { id } = await withAttachments(services, params, (attached) =>
        openConversation(services, runs, params, progress, attached),
      );
      if (params.ephemeral) {
        connection.closed.addEventListener('abort', () => void removeIfUnused(services, runs, id).catch(services.log));
      }
      return overview.get(id);
    },

    'conversation.send': ({ text, files, caller, options, ...target }) =>
      acting(target, (on) =>
        withAttachments(services, { prompt: text, files, caller, conversation: on.id }, (attached) =>
          control.send(on, text, caller, options, attached),
        ),
      ),
    'conversation.resume': ({ caller, options, ...target }) =>
      acting(target, (on) => control.resume(on, caller, options)),
    'conversation.configure': ({ caller, options, ...target }) =>
      acting(target, (on) => control.configure(on, caller, options)),
    'conversation.compact': ({ caller, ...target }) => acting(target, (on) => control.compact(on, caller)),
    'conversation.stop': (target) => acting(target, (on) => control.stop(on)),

    'conversation.remove': ({ conversations: references, force = false }) =>
      removeConversations(
        services,
        runs,
        references.map((conversation) => conversations.resolve({ conversation })),
        force,
      ),

    'conversation.rename'({ name, ...target }) {
      const { id, name: old, updated } = conversations.resolve(target);
      if (name !== old) conversations.checkName(name);
      return overview.describe(conversations.update(id, { name, updated }));
    },

    'conversation.read'(target) {
      conversations.markRead(conversations.resolve(target).id);
      return null;
    },

    'conversation.messages': (target) =>
      store.entries
        .messages(conversations.resolve(target).head)
        .slice(-PAGE)
        .reverse()
        .map(({ id, at, text }) => ({ entry: id, at, text: text.slice(0, LINE) })),

    async 'conversation.find'({ text, ...target }) {
      const wanted = text.toLowerCase();
      const found = new Set<number>();
      for (const entry of store.entries.backwards(conversations.resolve(target).head)) {
        const isShown = entry.type !== 'approval';
        const texts = [
          entry.text,
          entry.type === 'tool_result' && entry.diff,
          entry.type === 'assistant' && entry.reasoning,
        ];
        if (isShown && texts.some((each) => typeof each === 'string' && each.toLowerCase().includes(wanted)))
          found.add(entry.type === 'tool_result' ? entry.call : entry.id);
        if (found.size === MAX_FOUND) break;
        await yieldIfDue();
      }
      return [...found].sort((a, b) => b - a);
    },

    'conversation.get': (target) => overview.describe(conversations.resolve(target)),

    'conversation.list': ({ all = false, parent }) =>
      parent === undefined
        ? overview.list(all)
        : store.conversations
            .children(conversations.resolve({ conversation: parent }).id)
            .map((child) => overview.describe(child)),

    'conversation.entries'({ after, before, limit = PAGE, ...target }) {
      const { head } = conversations.resolve(target);
      const end = before === undefined ? head : store.entries.parentOf(before);
      return (after === undefined ? store.entries.last(end, limit) : store.entries.after(end, after, limit)).map(
        publicEntry,
      );
    },

    'conversation.prompts'(target) {
      const { id, origin, workspace } = conversations.resolve(target);
      return store.prompts(id, origin ?? workspace);
    },

    'conversation.search': ({ text, limit = SEARCH_RESULTS }) => runJob('searchEntries', [paths.database, text, limit]),

    'conversation.inspect': ({ back, ...target }) => exchanges.read(conversations.resolve(target).id, back),

    'conversation.watch'({ conversation, after, unattended }, connection) {
      const watched = conversation === undefined ? undefined : conversations.resolve({ conversation });
      const watcher = watchers.of(connection);
      watcher.unattended = unattended ?? watcher.unattended;
      watcher.watch(watched?.id, after ?? watched?.head ?? 0);
      return null;
    },

    'conversation.unwatch'({ conversation }, connection) {
      watchers.of(connection).unwatch(conversation && conversations.resolve({ conversation }).id);
      return null;
    },
  };
}
