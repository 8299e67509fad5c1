import { isDeepStrictEqual } from 'node:util';
import { resultParts } from '../../protocol/results.ts';
import type { EntryOf } from '../../protocol/shapes/entry.ts';
import type { HookRuling, ToolOutput } from '../core/tool-call.ts';
import type { HookEvent } from '../resources/hooks.ts';
import type { Arguments } from '../tools/arguments.ts';
import { decisive, type HookAnswer } from './answer.ts';
import type { Hooks } from './hooks.ts';
import { asClaudes, type ClaudeCall, fromClaudes } from './tool-names.ts';

type Call = Pick<EntryOf<'tool_call'>, 'id' | 'name' | 'effect' | 'input'>;

/** The hooks around one tool call. */
export class CallHooks {
  said?: HookRuling;
  /** What the hooks add to the call's result. */
  readonly notes: string[] = [];

  constructor(
    private readonly hooks: Hooks,
    /** Replace it once its input has been rewritten. */
    public call: Call,
  ) {}

  has(event: HookEvent, call = this.call): boolean {
    return this.hooks.matching(event, asClaudes(call, this.hooks.scope)).length > 0;
  }

  /** Runs the PreToolUse hooks. Returns the input that one of them wants in place of the call's. */
  async before(): Promise<Arguments | undefined> {
    const answers = await this.#fire('PreToolUse');
    this.said = decisive(answers);
    const updated = answers.findLast(({ updatedInput }) => updatedInput)?.updatedInput;
    if (!updated || this.said?.decision === 'deny') return undefined;
    const { input } = asClaudes(this.call, this.hooks.scope);
    if (isDeepStrictEqual({ ...input, ...updated }, input)) return undefined;
    // Leave holds for the input that its hook saw or wrote, and for no other hook's.
    const writer = answers.findLast(({ updatedInput }) => updatedInput);
    if (this.said?.decision === 'allow') this.said = writer?.decision === 'allow' ? writer : undefined;
    return fromClaudes(this.call, this.hooks.scope, updated);
  }

  /** Keys at a shell's prompt are a command, so a hook that guards Bash may refuse them, as a deny rule may. */
  async beforeTyping(command: string): Promise<void> {
    const ruling = decisive(await this.#fire('PreToolUse', {}, { names: ['Bash'], input: { command } }));
    if (ruling?.decision === 'deny' || ruling?.decision === 'ask')
      this.said = decisive([ruling, ...(this.said ? [this.said] : [])]);
  }

  async consult(host?: { host: string; port: number }): Promise<HookRuling | undefined> {
    const answers = await this.#fire('PermissionRequest', {}, host && { names: ['network'], input: host });
    // Leave that depends on another input is none: the call is past being rewritten.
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
    const answers = await this.hooks.fire(event, fields, { names, input });
    this.notes.push(...answers.flatMap(({ context }) => context ?? []));
    return answers;
  }
}
