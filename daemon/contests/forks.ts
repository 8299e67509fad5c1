import { UsageError } from '../../base/errors.ts';
import type { Params } from '../../protocol/methods/index.ts';
import type { Attachment } from '../../protocol/shapes/attachment.ts';
import type { Caller, RunOptions } from '../../protocol/shapes/conversation.ts';
import type { Conversation } from '../../storage/conversations.ts';
import type { StoredEntry } from '../../storage/entries.ts';
import { newConversationId, titleOf } from '../core/conversations.ts';
import { realDirectory } from '../core/directories.ts';
import { Halt } from '../core/halt.ts';
import { serverNames } from '../mcp/definitions.ts';
import { requireCheck, requireMode, requirePermissions } from '../runs/guard.ts';
import { removeConversations } from '../runs/removal.ts';
import type { Runs } from '../runs/runs.ts';
import type { RunServices } from '../runs/services.ts';
import type { Current, Setup } from '../runs/setup.ts';
import { checkToolNames } from '../tools/toolbox.ts';
import type { Progress } from '../workspaces/copies/copies.ts';
import type { CopyRequest } from '../workspaces/copies/new-copies.ts';

/** A fork begins with results for the calls left open, its message and a few notices. */
const FIRST_ENTRIES = 100;

interface Start {
  parent: Pick<Conversation, 'id' | 'workspace' | 'origin' | 'tools' | 'situation' | 'head'>;
  prompt: string;
  attachments?: Attachment[];
  setups: Setup[];
  /** The message that the forks take the place of. Without it they go on from the present. */
  message?: number;
  progress?: Progress;
  askedBy?: CopyRequest['askedBy'];
  /** Runs in the transaction that makes each fork, just ahead of it. */
  prepare?: () => void;
}

/** Starts contestants: conversations that begin with the same history, files and shell state, each in its own copy. */
export class Forks {
  constructor(
    private readonly services: RunServices,
    private readonly runs: Runs,
  ) {}

  /** Starts a fork that goes on from the present state of `parent`, with `prompt`, in a workspace of its own. */
  async forkNow({ id }: Conversation, prompt: string, setup: Setup): Promise<Conversation> {
    const [fork = ''] = await this.#start({ parent: this.services.conversations.get(id), prompt, setups: [setup] });
    return this.services.conversations.get(fork);
  }

  async fork(
    { models, prompt, at, options, caller, ...target }: Params<'conversation.fork'>,
    progress: Progress,
    attached?: Attachment[],
  ) {
    const { conversations } = this.services;
    const found = conversations.resolve(target);
    if (!this.runs.can(found, 'fork')) {
      throw new UsageError(
        `${found.name ?? found.id} has no history of its own to fork. Name a conversation from \`agt ls\`.`,
      );
    }
    const setups = await this.#setUp(models ?? [found.model], caller, options, {
      ...found,
      term: null,
      origin: undefined,
    });
    const parent = conversations.get(found.id);
    if (prompt !== undefined && at === undefined)
      return { ids: await this.#start({ parent, prompt, attachments: attached, setups, progress }), prompt };
    const message = this.#messageAt(parent, at);
    const text = prompt ?? message.text;
    const attachments = prompt === undefined && message.type === 'user' ? message.attachments : attached;
    return {
      ids: await this.#start({ parent, prompt: text, attachments, setups, message: message.id, progress }),
      prompt: text,
    };
  }

  async race(
    { prompt, models, name, workspace, tools, check, options, caller }: Params<'conversation.race'>,
    progress: Progress,
    attachments?: Attachment[],
  ) {
    const { conversations, store } = this.services;
    const directory = realDirectory(caller.cwd, workspace);
    if (name !== undefined) conversations.checkName(name);
    const setups = await this.#setUp(models, caller, options);
    const [{ settings, config }] = setups as [Setup];
    if (tools) checkToolNames(tools, this.services.tools, serverNames(this.services, config, caller.env, directory));
    const parent = {
      id: newConversationId(),
      workspace: directory,
      origin: null,
      tools: tools?.join() ?? null,
      situation: null,
      head: null,
    };
    // The race appears together with its contestants, so that it is never seen as over before it began.
    const prepare = () =>
      store.conversations.get(parent.id) ??
      conversations.create({
        ...parent,
        kind: 'race',
        driver: null,
        name: name ?? null,
        title: titleOf(prompt),
        model: setups.map(({ model }) => model.id).join(', '),
        mode: settings.mode,
      });
    const askedBy = await this.services.terminals.driverOf(caller);
    const ids = await this.#start({ parent, prompt, attachments, setups, progress, askedBy, prepare });
    for (const conversation of check === undefined ? [] : ids) {
      store.workspaces.saveCheck({ conversation, command: check ?? '', tree: null, code: null, output: '' });
    }
    return { race: parent.id, ids };
  }

  /** What new forks were warned of, for a person who does not follow their transcripts. */
  warningsOf(ids: string[]): string[] {
    const { store, conversations } = this.services;
    const entries = ids.flatMap((id) =>
      store.entries.after(conversations.get(id).head, store.workspaces.copyOf(id)?.entry ?? 0, FIRST_ENTRIES),
    );
    return [
      ...new Set(entries.flatMap((entry) => (entry.type === 'notice' && entry.level === 'warning' ? entry.text : []))),
    ];
  }

  /** Every model is checked before anything is copied. */
  async #setUp(models: string[], caller: Caller, options: RunOptions = {}, current?: Current) {
    if (options.term) throw new UsageError("A contestant works in its own copy, so it cannot use a person's terminal.");
    await requireCheck(this.services, caller, options);
    const setups: Setup[] = [];
    for (const model of models) {
      const setup = await this.runs.setUp(caller, { ...options, model }, current);
      await requireMode(this.services, caller, setup.settings.mode);
      await requirePermissions(this.services, caller, setup.settings.permissions);
      setups.push(setup);
    }
    return setups;
  }

  #messageAt({ id, name, head }: Conversation, at: 'start' | number | undefined): StoredEntry {
    const { entries, changeSets } = this.services.store;
    if (typeof at === 'number') {
      const beganRun = (message: StoredEntry) =>
        message.id === this.runs.latest(id)?.message || changeSets.firstFrom(message.id);
      const [entry] = entries.after(head, at - 1, 1);
      if (entry?.id === at && entry.type === 'user' && beganRun(entry)) return entry;
      const begun = entries.messages(head).filter(beganRun);
      const choices = begun.slice(-10).map((message) => message.id);
      throw new UsageError(
        `Entry ${at} is not a message that began a run of ${name ?? id}. --at takes ${['start', ...choices].join(', ')}.`,
      );
    }
    const entry = at === 'start' ? entries.firstMessage(head) : entries.get(this.runs.latest(id)?.message ?? 0);
    if (!entry) throw new UsageError(`${name ?? id} has had no message yet. Give the forks one with -p PROMPT.`);
    return entry;
  }

  async #start({
    parent,
    prompt,
    attachments,
    setups,
    message,
    progress = () => {},
    askedBy,
    prepare,
  }: Start): Promise<string[]> {
    const { conversations, store, workspaces, log } = this.services;
    const contestants = new Map(setups.map((setup) => [newConversationId(), setup]));
    const ids = [...contestants.keys()];
    const head = message === undefined ? parent.head : store.entries.parentOf(message);
    const place: CopyRequest['place'] = (id, where) => {
      prepare?.();
      if (!store.conversations.get(parent.id)) {
        throw new UsageError(`${parent.id} was deleted while it was being forked. \`agt ls\` lists the others.`);
      }
      const { settings } = contestants.get(id) as Setup;
      const inherited = { parent: parent.id, head, tools: parent.tools, situation: parent.situation };
      conversations.create({ ...settings, ...where, ...inherited, id, kind: 'fork', term: null });
    };
    const start = async () => {
      const from = conversations.get(parent.id);
      for (const id of from.kind === 'race' ? [] : ids) {
        await this.services.terminals.inherit(from, conversations.get(id), message).catch(log);
      }
      for (const [id, setup] of contestants) {
        this.runs.send(id, prompt, { ...setup, settings: { ...setup.settings, term: null } }, attachments);
        workspaces.warnIfUnmounted(id);
      }
    };
    const abandon = () => {
      for (const id of ids) this.runs.active(id)?.stop(new Halt('its files could not be copied'));
    };
    try {
      const forContainer = setups.some(({ settings }) => settings.machine !== null);
      await workspaces.makeCopies({
        from: parent,
        askedBy,
        ids,
        forContainer,
        message,
        entry: head,
        progress,
        place,
        start,
        abandon,
      });
    } catch (error) {
      const made = [...ids, ...(prepare ? [parent.id] : [])].flatMap((id) => store.conversations.get(id) ?? []);
      await removeConversations(this.services, this.runs, made, true).catch(log);
      throw error;
    }
    return ids;
  }
}
