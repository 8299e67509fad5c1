import { messageOf } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { Mode } from '../../protocol/modes.ts';
import { remoteOf } from '../core/copy-roots.ts';
import type { Core } from '../core/core.ts';
import { Halt } from '../core/halt.ts';
import type { Scope } from '../core/scope.ts';
import type { Machines } from '../machines/machines.ts';
import type { Hook, HookEvent } from '../resources/hooks.ts';
import { resourcesOf } from '../resources/resources.ts';
import { shownWorkspace } from '../sandbox/locate.ts';
import { type HookAnswer, readAnswer } from './answer.ts';
import type { ClaudeCall } from './tool-names.ts';

/** Claude Code's default, and agt's most. */
const DEFAULT_SECONDS = 600;
const MAX_SECONDS = 3600;
/** Room for a rewritten file. */
const MAX_OUTPUT = 4_000_000;
/** Of hooks that nobody waits for. */
const MAX_IN_BACKGROUND = 16;

const permissionModes: Record<Mode, string> = {
  'read-only': 'plan',
  plan: 'plan',
  ask: 'default',
  auto: 'acceptEdits',
  yolo: 'bypassPermissions',
};

/** What a matcher is held against: a tool's names, or a word such as `startup`. Without one, every hook matches. */
export type Subject = Partial<ClaudeCall>;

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
    private readonly services: Core & { machines: Machines },
    private readonly run: Run,
  ) {}

  get scope(): Scope {
    return this.run.scope;
  }

  /** The trusted hooks of an event, in order, each command once. */
  matching(event: HookEvent, subject: Subject = {}): Hook[] {
    const resources = resourcesOf(this.services, this.run.scope);
    const all = resources
      .hooks()
      .items.filter((hook) => hook.event === event && matches(hook, subject) && resources.isTrusted(hook));
    const lineOf = ({ command, args }: Hook) => JSON.stringify([command, args]);
    return all.filter((hook, at) => all.findIndex((other) => lineOf(other) === lineOf(hook)) === at);
  }

  /** Runs them side by side. A hook that fails is a notice, and has no answer. Throws only if the run is stopped. */
  async fire(event: HookEvent, fields: Record<string, unknown>, subject?: Subject): Promise<HookAnswer[]> {
    const hooks = this.matching(event, subject);
    if (hooks.length === 0) return [];
    const { id, mode } = this.run.scope.conversation;
    const cwd = shownWorkspace(this.run.scope.conversation);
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

  async #ask(hook: Hook, told: string): Promise<HookAnswer[]> {
    const { scope, stopped } = this.run;
    const { conversation } = scope;
    const { machines } = this.services;
    const seconds = Math.min(hook.timeout ?? DEFAULT_SECONDS, MAX_SECONDS);
    // A person's own hook stays on this computer, where a container's files are in its mirror.
    const machine = hook.personal ? machines.local : machines.of(conversation);
    const remote = hook.personal ? remoteOf(conversation) : undefined;
    const input = remote ? told.replaceAll(inJson(remote.root), () => inJson(remote.mirror)) : told;
    const workspace = remote ? conversation.workspace : shownWorkspace(conversation);
    const project = resourcesOf(this.services, scope).pathIn(workspace, hook.directory);
    const argv =
      hook.args && [hook.command, ...hook.args].map((word) => word.replaceAll('${CLAUDE_PROJECT_DIR}', () => project));
    try {
      const finished = await machine.run(scope, {
        ...{ text: argv ? 'exec "$@"' : hook.command, args: argv, input, env: { CLAUDE_PROJECT_DIR: project } },
        ...{ seconds, keep: MAX_OUTPUT, signal: stopped, detaches: true },
        // The agent can edit a project's scripts.
        sandboxed: !hook.personal && this.services.conversations.worksInAuto(conversation.id),
      });
      if (finished.timedOut) throw new Error(`it took over ${seconds} s`);
      return [readAnswer(hook, finished, scope.redact)];
    } catch (error) {
      if (!stopped.aborted) this.#warn(hook, messageOf(error));
      return [];
    }
  }

  #warn({ event, command }: Hook, why: string): void {
    const { conversation, redact } = this.run.scope;
    const text = redact(
      `The ${event} hook \`${visibleLine(command).slice(0, 200)}\` failed, and is passed over: ${why}`,
    );
    if (!this.#failures.has(command))
      this.services.conversations.noteForPerson(conversation.id, 'hook', text, 'warning');
    this.#failures.add(command);
  }
}

const inJson = (text: string) => JSON.stringify(text).slice(1, -1);

/** Plain words are exact, alone or joined by `|`. Anything else is a regular expression. */
function matches({ matcher, if: condition }: Hook, { names, input }: Subject): boolean {
  if (!names) return true;
  const words = /^[\w\s|,-]+$/.test(matcher) && matcher.split(/[|,]/).map((word) => word.trim());
  const fits = (name: string) => (words ? words.includes(name) : matcher === '*' || new RegExp(matcher).test(name));
  return names.some(fits) && (!condition || !input || meets(condition, names, input));
}

/** A condition such as `Bash(git push*)`, which any part of a command line may meet. */
function meets(condition: string, names: string[], { command, file_path, url }: Record<string, unknown>): boolean {
  const [, tool = '', pattern = '*'] = /^([^(]+)(?:\((.*)\))?$/s.exec(condition) ?? [];
  const pieces = pattern
    .replace(/[: ]\*$/, '*')
    .split(/\*+\/?/)
    .map((piece) => piece.replace(/[^\w\s]/g, '\\$&'));
  return (
    names.includes(tool) &&
    new RegExp(`(^|[\\s;&|(/])${pieces.join('.*')}`, 's').test(String(command ?? file_path ?? url ?? ''))
  );
}
