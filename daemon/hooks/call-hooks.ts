import { isDeepStrictEqual } from 'node:util';
import { attempt } from '../../base/errors.ts';
import { resultParts } from '../../protocol/results.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import { expandHome, homeOf } from '../../system/home.ts';
import { runJob } from '../../system/jobs.ts';
import type { HookRuling, ToolOutput, Unguarded } from '../core/tool-call.ts';
import { asClaudes, type ClaudeCall } from '../policy/rules/claude-call.ts';
import { mayHandOn } from '../policy/rules/match.ts';
import type { HookEvent } from '../resources/hooks.ts';
import { locate } from '../sandbox/locate.ts';
import type { Arguments } from '../tools/arguments.ts';
import { decisive, type HookAnswer } from './answer.ts';
import type { Hooks } from './hooks.ts';
import { fromClaudes } from './tool-names.ts';

type Call = Pick<EntryOf<'tool_call'>, 'id' | 'name' | 'effect' | 'input'>;

/** Of one call's scripts for other shells, each is shown to the hooks by itself up to this many, and the rest together. */
const MAX_SHOWN_APART = 8;
const BASH = ['Bash', 'bash'];

/** The hooks around one tool call. */
export class CallHooks {
  said?: HookRuling;
  readonly unguarded: Unguarded[] = [];
  /** What the hooks add to the call's result. */
  readonly notes: string[] = [];

  constructor(
    private readonly hooks: Hooks,
    /** Replace it once its input has been rewritten. */
    public call: Call,
  ) {}

  has(event: HookEvent): boolean {
    return this.hooks.matching(event, asClaudes(this.call, this.hooks.scope)).length > 0;
  }

  /** Runs the PreToolUse hooks. Returns the input that one of them wants in place of the call's. */
  async before(): Promise<Arguments | undefined> {
    const answers = await this.#fire('PreToolUse');
    this.said = decisive(answers);
    if (this.call.effect === 'command') await this.#judgeHandedOn(String(this.call.input.command));
    await this.#judgeTarget();
    const updated = answers.findLast(({ updatedInput }) => updatedInput)?.updatedInput;
    if (!updated || this.said?.decision === 'deny') return undefined;
    const { input } = asClaudes(this.call, this.hooks.scope);
    if (isDeepStrictEqual({ ...input, ...updated }, input)) return undefined;
    // Leave holds for the input that its hook saw or wrote, and for no other hook's.
    const writer = answers.findLast(({ updatedInput }) => updatedInput);
    if (this.said?.decision === 'allow') this.said = writer?.decision === 'allow' ? writer : undefined;
    return fromClaudes(this.call, this.hooks.scope, updated);
  }

  get guardsBash(): boolean {
    return this.hooks.matching('PreToolUse', { names: BASH }).length + this.hooks.unguarded(BASH).length > 0;
  }

  /** Keys at a shell's prompt are a command, so a hook that guards Bash may refuse them, as a deny rule may. */
  async beforeTyping(commands: string[]): Promise<void> {
    await this.#mayObject(commands);
    for (const command of commands) await this.#judgeHandedOn(command);
  }

  /** A hook that looks at how a command begins would miss what `echo … | sh` or `tmux send-keys` runs. */
  async #judgeHandedOn(command: string): Promise<void> {
    if (this.said?.decision === 'deny' || !mayHandOn(command) || !this.guardsBash) return;
    const scripts = await runJob('scriptsHandedOn', [command]);
    const rest = scripts.splice(MAX_SHOWN_APART);
    await this.#mayObject(rest.length > 0 ? [...scripts, rest.join('\n')] : scripts);
  }

  /** A hook that protects a file by its name would miss a symbolic link to it. */
  async #judgeTarget(): Promise<void> {
    const { scope } = this.hooks;
    const { names, input } = asClaudes(this.call, scope);
    if (this.call.effect === 'external' || typeof input.file_path !== 'string') return;
    const written = expandHome(String(this.call.input.path ?? input.file_path), homeOf(scope));
    const target = attempt(() => locate(scope.conversation, written).shown);
    if (!target || target === input.file_path) return;
    const ruling = await this.#askAbout({ names, input: { ...input, file_path: target } });
    // Leave for the link's name is none for its target.
    if (!ruling && this.said?.decision === 'allow') this.said = undefined;
  }

  async #mayObject(commands: string[]): Promise<void> {
    for (const command of commands) await this.#askAbout({ names: BASH, input: { command } });
  }

  /** This is not the call as it was made, so a hook's leave or rewriting does not count. */
  async #askAbout(call: ClaudeCall): Promise<HookRuling | undefined> {
    if (this.said?.decision === 'deny') return undefined;
    const ruling = decisive(await this.#fire('PreToolUse', {}, call));
    if (ruling && ruling.decision !== 'allow') this.said = decisive([ruling, ...(this.said ? [this.said] : [])]);
    return ruling;
  }

  async consult(host?: { host: string; port: number }): Promise<HookRuling | undefined> {
    const answers = await this.#fire('PermissionRequest', {}, host && { names: ['network'], input: host });
    // An approval of a rewritten input does not count, since the call can no longer be rewritten.
    return decisive(answers.filter(({ decision, updatedInput }) => decision === 'deny' || !updatedInput));
  }

  async after({ text, outcome }: ToolOutput): Promise<void> {
    const { file_path: filePath } = asClaudes(this.call, this.hooks.scope).input;
    const shown = this.hooks.scope.redact(text);
    const tool_response = outcome
      ? {
          stdout: resultParts({ text: shown, outcome }).output,
          stderr: '',
          interrupted: false,
          exit_code: outcome.exit_code,
        }
      : { success: true, filePath, content: shown };
    for (const { decision, reason } of await this.#fire('PostToolUse', { tool_response })) {
      if (decision === 'deny' && reason) this.notes.push(reason);
    }
  }

  async #fire(
    event: HookEvent,
    more = {},
    { names, input }: ClaudeCall = asClaudes(this.call, this.hooks.scope),
  ): Promise<HookAnswer[]> {
    const fields = { tool_name: names[0], tool_input: input, tool_use_id: String(this.call.id), ...more };
    const { terminal } = this.call.input;
    const answers = await this.hooks.fire(event, fields, {
      names,
      input,
      terminal: typeof terminal === 'string' ? terminal : undefined,
    });
    if (event === 'PreToolUse')
      this.unguarded.push(...this.hooks.unguarded(names), ...answers.flatMap(({ unguarded }) => unguarded ?? []));
    this.notes.push(...answers.flatMap(({ context }) => context ?? []));
    return answers;
  }
}
