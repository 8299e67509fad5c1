import { messageOf } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { Finished } from '../../protocol/machine.ts';
import type { Mode } from '../../protocol/modes.ts';
import { parseRule } from '../config/rules.ts';
import type { Core } from '../core/core.ts';
import { Halt } from '../core/halt.ts';
import type { Scope } from '../core/scope.ts';
import type { Unguarded } from '../core/tool-call.ts';
import type { Machines } from '../machines/machines.ts';
import { type ClaudeCall, fitsMatcher } from '../policy/rules/claude-call.ts';
import { unguardedBy } from '../policy/rules/gaps.ts';
import { Rules } from '../policy/rules/rules.ts';
import type { Hook, HookEvent } from '../resources/hooks.ts';
import { type Resources, resourcesOf } from '../resources/resources.ts';
import type { Terminals } from '../terminals/terminals.ts';
import { type HookAnswer, readAnswer } from './answer.ts';
import { launchHook } from './launch.ts';
import { isInUse } from './owners.ts';

/** Claude Code's default, and agt's most. */
const DEFAULT_SECONDS = 600;
const MAX_SECONDS = 3600;
/** Of hooks that nobody waits for. */
const MAX_IN_BACKGROUND = 16;

/** What a shell exits with for a program that it cannot find or start. */
const NOT_STARTED = [126, 127];
/** What Python and Node say as a script dies, which the agent can bring about with a `package.json` or a stray module. */
const crashed = /^(Traceback \(most recent|Node\.js v\d)/m;
/** The events that `onFailure: "block"` holds up. */
const blockable: HookEvent[] = ['UserPromptSubmit', 'PreToolUse', 'PermissionRequest', 'PostToolUse'];

const permissionModes: Record<Mode, string> = {
  'read-only': 'plan',
  plan: 'plan',
  ask: 'default',
  auto: 'acceptEdits',
  yolo: 'bypassPermissions',
};

/** What a matcher is held against: a tool's names, or a word such as `startup`. Without one, every hook matches. */
export type Subject = Partial<ClaudeCall> & { terminal?: string };

interface Run {
  readonly scope: Scope;
  readonly stopped: AbortSignal;
  stop(halt: Halt): void;
}

/** Runs the hooks of one run. */
export class Hooks {
  #inBackground = 0;
  /** A hook that fails at every call is told of once. */
  readonly #failures = new Set<string>();

  constructor(
    private readonly services: Core & { machines: Machines; terminals: Terminals },
    private readonly run: Run,
  ) {}

  get scope(): Scope {
    return this.run.scope;
  }

  get #resources(): Resources {
    return resourcesOf(this.services, this.run.scope);
  }

  /** The hooks of an event that are in force, in order, before their conditions are looked at. */
  matching(event: HookEvent, { names }: Subject = {}): Hook[] {
    return this.#resources
      .activeHooks()
      .filter((hook) => hook.event === event && (!names || fitsMatcher(hook.matcher, names)) && this.#isInUse(hook));
  }

  /** The hooks for a tool that agt cannot run. */
  unguarded(names: string[]): Unguarded[] {
    const gaps = this.#resources.gaps().filter(({ kind, guard }) => kind === 'hook' && this.#isInUse(guard));
    return unguardedBy(gaps, names, this.#resources);
  }

  #isInUse({ owner }: { owner?: string }): boolean {
    return owner === undefined || isInUse(this.services, this.run.scope.conversation.id, owner);
  }

  /** Those whose condition is met. One that is in several files runs once. */
  async #due(event: HookEvent, subject: Subject): Promise<Hook[]> {
    const { names, input } = subject;
    const due = new Map<string, Hook>();
    for (const hook of this.matching(event, subject)) {
      const key = JSON.stringify([
        hook.command,
        hook.args,
        hook.directory,
        hook.async ?? false,
        hook.onFailure === 'block',
      ]);
      if (due.has(key)) continue;
      const condition =
        hook.if &&
        new Rules([{ ...parseRule(hook.if, 'deny'), directory: hook.directory }], this.#resources, this.run.scope);
      if (!condition || !names || !input || (await condition.covering({ names, input }))) due.set(key, hook);
    }
    return [...due.values()];
  }

  /** Runs them side by side. Throws only if the run is stopped. */
  async fire(event: HookEvent, fields: Record<string, unknown>, subject: Subject = {}): Promise<HookAnswer[]> {
    const hooks = await this.#due(event, subject);
    if (hooks.length === 0) return [];
    const { conversation } = this.run.scope;
    const { id, mode } = conversation;
    const cwd = this.services.terminals.agent.directoryOf(conversation, subject.terminal);
    const common = { session_id: id, transcript_path: '/dev/null', cwd, permission_mode: permissionModes[mode] };
    const input = `${JSON.stringify({ ...common, hook_event_name: event, ...fields })}\n`;
    for (const hook of hooks.filter(({ async }) => async)) this.#startInBackground(hook, input);
    const answers = (
      await Promise.all(hooks.filter(({ async }) => !async).map((hook) => this.#ask(hook, input)))
    ).flat();
    for (const { message, halt } of answers) {
      if (message) this.services.conversations.noteForPerson(id, 'hook', message);
      if (halt) this.run.stop(new Halt(`a ${event} hook ended it: ${halt}`));
    }
    this.run.stopped.throwIfAborted();
    return answers;
  }

  #startInBackground(hook: Hook, input: string): void {
    if (this.#inBackground === MAX_IN_BACKGROUND) {
      this.#warn(hook, `${MAX_IN_BACKGROUND} hooks are still running`);
      return;
    }
    this.#inBackground++;
    void this.#ask(hook, input)
      .catch(this.services.log)
      .finally(() => this.#inBackground--);
  }

  async #ask(hook: Hook, input: string): Promise<HookAnswer[]> {
    const { scope, stopped } = this.run;
    const seconds = Math.min(hook.timeout ?? DEFAULT_SECONDS, MAX_SECONDS);
    let finished: Finished | undefined;
    try {
      finished = await launchHook(this.services, scope, hook, { input, seconds, signal: stopped });
      await scope.redact.refresh();
      return [readAnswer(hook, finished, scope.redact)];
    } catch (error) {
      if (stopped.aborted) return [];
      const why = finished?.timedOut ? `it took over ${seconds} s` : messageOf(error);
      return this.#failed(hook, why, !finished || NOT_STARTED.includes(finished.code) || crashed.test(finished.stderr));
    }
  }

  /** A failure is a notice, unless the hook says that it blocks, or it guards calls and gave no verdict because it could not start or crashed. */
  #failed(hook: Hook, why: string, isBroken: boolean): HookAnswer[] {
    const { personal, event, command } = hook;
    const failure = this.run.scope.redact(`${nameOf(hook)} failed: ${why}`);
    if (hook.onFailure === 'block' && !hook.async && blockable.includes(event))
      return [{ personal, decision: 'deny', reason: `the ${failure}` }];
    const asks = isBroken && event === 'PreToolUse';
    this.#warn(hook, why, asks && this.run.scope.conversation.mode !== 'yolo');
    const unguarded = { id: `hook ${command}`, why: `the ${failure}` };
    return asks ? [{ personal, unguarded }] : [];
  }

  #warn(hook: Hook, why: string, asks = false): void {
    const { conversation, redact } = this.run.scope;
    const text = redact(`The ${nameOf(hook)} failed${asks ? '' : ', and is passed over'}: ${why}`);
    if (!this.#failures.has(hook.command))
      this.services.conversations.noteForPerson(conversation.id, 'hook', text, 'warning');
    this.#failures.add(hook.command);
  }
}

const nameOf = ({ event, command }: Hook) => `${event} hook \`${visibleLine(command).slice(0, 200)}\``;
