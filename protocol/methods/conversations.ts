import * as z from 'zod';
import { files } from '../shapes/attachment.ts';
import { Caller, ConversationInfo, Prompt, RunOptions, reference, target } from '../shapes/conversation.ts';
import { Entry } from '../shapes/entry.ts';
import { event, method, nothing } from './define.ts';

const running = { options: RunOptions.optional(), caller: Caller };

const Exchange = z
  .object({ request: z.unknown(), response: z.unknown() })
  .meta({ id: 'Exchange', description: 'a raw model request and its response so far, without keys' });
export type Exchange = z.infer<typeof Exchange>;

export const conversationMethods = {
  'conversation.create': method(
    'Makes a conversation and, given a prompt, starts its first run.',
    {
      prompt: Prompt.optional(),
      files,
      name: z.string().optional(),
      workspace: z.string().optional().describe("default: the caller's directory"),
      tools: z.array(z.string()).optional(),
      copy: z.boolean().optional(),
      ephemeral: z.boolean().optional().describe('delete it if it is still unused when this connection closes'),
      ...running,
    },
    ConversationInfo,
  ),
  'conversation.send': method(
    'Starts a run with this message, or steers the live one.',
    { conversation: reference, text: Prompt, files, ...running },
    ConversationInfo,
  ),
  'conversation.resume': method('Carries on a run that did not finish.', { ...target, ...running }, ConversationInfo),
  'conversation.configure': method(
    'Changes the model, effort, mode or budget from the next step on.',
    { conversation: reference, options: RunOptions, caller: Caller },
    ConversationInfo,
  ),
  'conversation.compact': method(
    'Summarises the older part of the transcript now.',
    { conversation: reference, caller: Caller },
    ConversationInfo,
  ),
  'conversation.stop': method('Ends the run and its delegates.', { conversation: reference }, ConversationInfo),
  'conversation.remove': method(
    'Deletes conversations, their terminals and their copies. Returns the ids deleted.',
    { conversations: z.array(reference), force: z.boolean().optional() },
    z.array(z.string()),
  ),
  'conversation.rename': method('Names it.', { conversation: reference, name: z.string() }, ConversationInfo),
  'conversation.read': method(
    'Says that a person has been shown its latest answer.',
    { conversation: reference },
    nothing,
  ),
  'conversation.messages': method(
    "The person's latest messages, newest first, each cut to a line.",
    { conversation: reference },
    z.array(z.object({ entry: z.number(), at: z.number(), text: z.string() })),
  ),
  'conversation.find': method(
    'The entries of one transcript that hold a text, whatever its case, newest first. For a result, its call.',
    { conversation: reference, text: z.string().min(1) },
    z.array(z.number()),
  ),
  'conversation.get': method('Looks one up.', target, ConversationInfo),
  'conversation.list': method(
    'Conversations, those that need a person first, with forks and delegates after their parent.',
    { all: z.boolean().optional(), parent: reference.optional().describe('only the children of this one') },
    z.array(ConversationInfo),
  ),
  'conversation.entries': method(
    'A page of the transcript, oldest first: the first entries past `after`, or else the last ones ahead of `before`. A page may be short; only an empty one is the end.',
    {
      conversation: reference,
      after: z.int().optional(),
      before: z.int().optional(),
      limit: z.int().positive().max(1000).optional(),
    },
    z.array(Entry),
  ),
  'conversation.prompts': method(
    'What people have lately said to this conversation and to others in its directory, newest first, for an input history.',
    { conversation: reference },
    z.array(z.string()),
  ),
  'conversation.search': method(
    'Full-text search of every transcript, newest first.',
    { text: z.string(), limit: z.int().positive().max(1000).optional() },
    z.array(
      z.object({
        conversation: z.string(),
        name: z.string().nullable(),
        entry: z.number(),
        type: z.string(),
        at: z.number(),
        text: z.string().describe('the words around the match'),
      }),
    ),
  ),
  'conversation.inspect': method(
    'The latest model exchange. The few before it are kept while the daemon runs.',
    { ...target, back: z.int().nonnegative().optional().describe('how many exchanges before the latest') },
    Exchange.nullable(),
  ),
  'conversation.watch': method(
    "Sends a conversation's events, and the `conversation.*` and `request.*` events of its descendants; without a conversation, those of all. The present state comes first, as events: entries past `after`, draft, queue, open requests, `conversation.changed`. A client that lags gets what it missed in the same way, once it reads again.",
    {
      conversation: reference.optional(),
      after: z.int().optional(),
      unattended: z.boolean().optional().describe("no person sees this connection's events"),
    },
    nothing,
  ),
  'conversation.unwatch': method('Ends a watch.', { conversation: reference.optional() }, nothing),
};

const conversation = z.string();

export const conversationEvents = {
  'conversation.changed': event('It was made, or its status, activity, usage or settings changed.', {
    conversation,
    info: ConversationInfo,
  }),
  'conversation.removed': event('It was deleted.', { conversation }),
  'conversation.rewound': event(
    'The entries past `head` are no longer in the transcript. Any that replace them follow.',
    {
      conversation,
      head: z.number().nullable(),
    },
  ),
  entry: event('An entry was committed. An `assistant` entry replaces the draft.', { conversation, entry: Entry }),
  draft: event('More of the response being streamed. `reset` drops what came so far.', {
    conversation,
    part: z.enum(['text', 'reasoning', 'reset']),
    text: z.string(),
  }),
  queue: event('The messages that wait for the next step changed.', { conversation, queued: z.array(z.string()) }),
  exchange: event('`conversation.inspect` has something new.', { conversation }),
  show: event('The model asks viewers to bring a terminal or a file forward.', {
    conversation,
    terminal: z.string().optional(),
    path: z.string().optional(),
    text: z.string().optional().describe("the file's text"),
  }),
  progress: event('How a slow call of this connection is going.', { text: z.string() }),
};
