import { waitUnlessAborted } from '../../base/abort.ts';
import { AgtError, messageOf } from '../../base/errors.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import { quoteSkill } from '../agent/touches.ts';
import type { ToolCall } from '../core/tool-call.ts';
import { decisive, type HookAnswer } from '../hooks/answer.ts';
import { CallHooks } from '../hooks/call-hooks.ts';
import type { Hooks } from '../hooks/hooks.ts';
import { takeIntoUse } from '../hooks/owners.ts';
import { runForOutput } from '../machines/output.ts';
import { expand, invocationIn } from '../resources/expand.ts';
import { ownerName } from '../resources/hooks.ts';
import { resourcesOf } from '../resources/resources.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import type { RunServices } from '../runs/services.ts';
import { shownWorkspace } from '../sandbox/locate.ts';

type Message = EntryOf<'user'>;

/** As for the `bash` tool. */
const SPLICE = { seconds: 120, keep: 30_000 };

/** Readies a person's messages for the model: hooks see each one, and then a `/NAME` is expanded. */
export class Prompts {
  /** The latest entry that has been looked at. */
  #seen = 0;

  constructor(
    private readonly services: RunServices,
    private readonly run: ActiveRun,
    private readonly hooks: Hooks,
  ) {}

  /** Throws if a hook has blocked the message that the run is for. */
  async prepare(): Promise<void> {
    const { transcript, row, scope } = this.run;
    // A delegate's task is a model's text, and a model's text is never a command.
    if (scope.conversation.kind === 'delegate') return;
    const messages = transcript.lastStep.filter(
      (entry): entry is Message => entry.type === 'user' && !entry.prepared && entry.id > this.#seen,
    );
    for (const message of messages) {
      const blocked = await this.#prepare(message);
      this.#seen = message.id;
      if (!blocked) continue;
      const why = `A hook blocked the message: ${blocked.reason ?? 'it gave no reason'}`;
      if (message.id === row?.message) throw new AgtError(why);
      this.services.conversations.noteForPerson(this.run.id, 'hook', why, 'warning');
    }
  }

  /** Gives the model what hooks have printed for it. */
  tell(answers: HookAnswer[]): void {
    for (const { context } of answers)
      if (context) this.services.conversations.tellModel(this.run.id, 'hook', `A hook says:\n${context}`);
  }

  /** Returns the answer of a hook that blocks it. */
  async #prepare(message: Message): Promise<HookAnswer | undefined> {
    const { transcript } = this.run;
    const isHooked = this.hooks.matching('UserPromptSubmit').length > 0;
    if (isHooked) await waitUnlessAborted(this.run.workspaceReady, this.run.stopped);
    const answers = await this.hooks.fire('UserPromptSubmit', { prompt: message.text });
    const ruling = decisive(answers);
    if (ruling?.decision === 'deny') {
      transcript.amend({ ...message, attachments: undefined, prepared: { blocked: true } });
      return ruling;
    }
    const prepared = await this.#expand(message.text);
    if (prepared || isHooked) transcript.amend({ ...message, prepared: prepared ?? {} });
    this.tell(answers);
    return undefined;
  }

  async #expand(text: string): Promise<Message['prepared']> {
    const { scope, id } = this.run;
    const { name, given = '' } = invocationIn(text) ?? {};
    if (!name) return undefined;
    const resources = resourcesOf(this.services, scope);
    const shown = (real: string) => resources.pathIn(shownWorkspace(scope.conversation), real);
    const template = resources.template(name);
    if (!template) {
      const broken = [...resources.skills().skipped, ...resources.commands().skipped].find(
        (each) => each.name === name,
      );
      if (broken)
        this.services.conversations.noteForPerson(
          id,
          'setup',
          `/${name} is sent as it is, since ${shown(broken.path)} is skipped: ${broken.reason}.`,
          'warning',
        );
      return undefined;
    }
    const skill = 'folder' in template ? template : undefined;
    if (skill) takeIntoUse(this.services, id, [ownerName('skill', skill.name)]);
    const variables = {
      CLAUDE_SESSION_ID: id,
      CLAUDE_PROJECT_DIR: shown(resources.places.root),
      ...(skill && { CLAUDE_SKILL_DIR: shown(skill.folder) }),
    };
    let body = '';
    for (const part of expand(template, given, variables))
      body += 'text' in part ? part.text : await this.#splice(name, part.command);
    return {
      text: scope.redact(skill ? quoteSkill({ ...skill, body }, shown(skill.folder)) : body.trim() || text),
      skill: skill?.name,
    };
  }

  /** The output of a command, which needs the same leave as one of the model's. A notice stands in for its call. */
  async #splice(name: string, command: string): Promise<string> {
    const { conversations, policy, machines, workspaces } = this.services;
    const { scope, stopped, steered, id } = this.run;
    await waitUnlessAborted(this.run.workspaceReady, stopped);
    const text = scope.redact(`/${name} runs \`${command}\``);
    const [notice] = conversations.append(id, [{ type: 'notice', kind: 'setup', level: 'info', text }]);
    const made = { id: notice?.id ?? 0, name: 'bash', effect: 'command', input: { command } } as const;
    const hooks = new CallHooks(this.hooks, made);
    const call: ToolCall = { ...made, scope, stopped, steered, resumable: false, hooks };
    try {
      // Leave for a rewritten command is none for this one.
      if ((await hooks.before()) && hooks.said?.decision === 'allow') hooks.said = undefined;
      const isSandboxed = () => scope.conversation.mode === 'auto';
      const [cwd, path] = [shownWorkspace(scope.conversation), scope.env.PATH ?? ''];
      const permit = await policy.authorize(call, async () => ({
        kind: 'command',
        command,
        cwd,
        path,
        sandboxed: isSandboxed(),
      }));
      if (permit?.entry) conversations.append(id, [permit.entry]);
      const sandboxed = permit?.action.kind === 'command' && permit.action.sandboxed;
      const script = { ...SPLICE, text: permit?.script ?? command, sandboxed, signal: stopped };
      const { code, output } = await workspaces.recorder.during({ ...call, effect: 'external' }, undefined, () =>
        runForOutput(machines.of(scope.conversation), scope, script),
      );
      return code === 0 ? output.trimEnd() : `${output.trimEnd()}\n[exit code ${code}]`;
    } catch (error) {
      stopped.throwIfAborted();
      return `[\`${command}\` did not run. ${messageOf(error)}]`;
    }
  }
}
