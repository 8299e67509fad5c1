import { waitUnlessAborted } from '../../base/abort.ts';
import { AgtError } from '../../base/errors.ts';
import { jsonIn } from '../../protocol/messages.ts';
import type { Conversation } from '../../storage/conversations.ts';
import { runJob } from '../../system/jobs.ts';
import { decisive } from '../hooks/answer.ts';
import type { Hooks } from '../hooks/hooks.ts';
import type { ActiveRun } from '../runs/active-run.ts';
import { runCheck } from '../runs/check.ts';
import { type Goal, goalOf } from '../runs/goal.ts';
import type { RunServices } from '../runs/services.ts';

const DEFAULT_TRIES = 5;
/** As in Claude Code. */
const MAX_HOOK_BLOCKS = 8;
const SCHEMA_MS = 10_000;

type Topic = 'until' | 'schema' | 'hook';

/** What the model is told of its goal. */
export function describeGoal({ until, schema }: Goal): string | undefined {
  const sentences = [
    until && `The task is done only when \`${until}\` passes. It is run when you answer.`,
    schema && `Your final answer must be only JSON that fits this schema: ${JSON.stringify(schema)}`,
  ];
  return sentences.filter(Boolean).join('\n') || undefined;
}

/** Holds a model's answer to `--until`, `--schema` and the Stop hooks. Its state is the transcript, so it survives a crash. */
export class Review {
  constructor(
    private readonly services: RunServices,
    private readonly run: ActiveRun,
    /** An outside agent runs its own. */
    private readonly hooks?: Hooks,
  ) {}

  /** True if the model has been sent back to work. Throws if it has run out of tries. */
  async sendsBack(): Promise<boolean> {
    const { until, schema, tries = DEFAULT_TRIES } = goalOf(this.services.store.runs.latest(this.run.id));
    const answer = this.run.transcript.lastStep[0]?.text ?? '';
    const failure = until && (await this.#check(until));
    if (failure) return this.#retry('until', tries, failure, `\`${until}\` still fails`);
    const signal = schema && AbortSignal.any([this.run.stopped, AbortSignal.timeout(SCHEMA_MS)]);
    const misfit = schema && (await runJob('misfit', [schema, jsonIn(answer)], signal));
    if (misfit) {
      const text = `Your answer does not fit the schema.\n${misfit}\nAnswer again, with only the JSON.`;
      return this.#retry('schema', tries, text, `No answer fits the schema (${misfit.split('\n')[0]})`);
    }
    return this.#askHooks(answer);
  }

  /** What the model is told, if the command fails. It runs outside any call, so what it writes is not the agent's. */
  async #check(command: string): Promise<string | undefined> {
    const { conversations } = this.services;
    const { scope, stopped, id } = this.run;
    await waitUnlessAborted(this.run.workspaceReady, stopped);
    this.run.phase = 'checking';
    const { code, output } = await runCheck(this.services, scope, { command, abandoned: stopped });
    this.run.phase = 'thinking';
    if (code !== 0) return `\`${command}\` fails, with exit code ${code}. Go on until it passes.\n${output.trimEnd()}`;
    conversations.noteForPerson(id, 'check', scope.redact(`\`${command}\` passes.`));
    return undefined;
  }

  #retry(topic: Topic, tries: number, text: string, failure: string): true {
    // Also after the last try, so that a resumed run goes back to work, and does not check the same answer again.
    this.#sendBack(topic, text);
    if (this.#timesSentBack(topic) < tries) return true;
    const after = `after ${tries} ${tries === 1 ? 'try' : 'tries'}`;
    throw new AgtError(
      this.run.scope.redact(`${failure} ${after}. \`agt resume ${this.run.id}\` tries as often again`),
    );
  }

  async #askHooks(answer: string): Promise<boolean> {
    const { kind, id } = this.run.scope.conversation;
    const event = kind === 'delegate' ? 'SubagentStop' : 'Stop';
    if (!this.hooks?.matching(event).length) return false;
    await waitUnlessAborted(this.run.workspaceReady, this.run.stopped);
    const blocks = this.#timesSentBack('hook');
    const agent_type = definitionOf(this.services, this.run.scope.conversation);
    const fields = {
      stop_hook_active: blocks > 0,
      last_assistant_message: answer,
      ...(kind === 'delegate' && { agent_id: id, agent_type }),
    };
    const ruling = decisive(await this.hooks.fire(event, fields, kind === 'delegate' ? { names: [agent_type] } : {}));
    if (ruling?.decision !== 'deny') return false;
    if (blocks < MAX_HOOK_BLOCKS) this.#sendBack('hook', `A hook sends you back to work: ${ruling.reason ?? 'go on'}`);
    else
      this.services.conversations.noteForPerson(
        id,
        'hook',
        `A ${event} hook has blocked ${blocks} times, and is passed over.`,
        'warning',
      );
    return blocks < MAX_HOOK_BLOCKS;
  }

  #sendBack(topic: Topic, text: string): void {
    const { id, scope } = this.run;
    this.services.conversations.append(id, [
      { type: 'notice', kind: 'rework', level: 'warning', for_model: true, topic, text: scope.redact(text) },
    ]);
  }

  /** Since the run began, or was last resumed after it had ended. */
  #timesSentBack(topic: Topic): number {
    const { row, scope } = this.run;
    let count = 0;
    for (const entry of this.services.store.entries.backwards(scope.conversation.head)) {
      if (entry.id <= (row?.message ?? 0) || (entry.type === 'notice' && entry.kind === 'ending')) break;
      if (entry.type === 'notice' && entry.kind === 'rework' && entry.topic === topic) count++;
    }
    return count;
  }
}

/** The name of the definition that a delegate was started from. */
function definitionOf({ store }: RunServices, { parent_call }: Conversation): string {
  const call = parent_call === null ? undefined : store.entries.get(parent_call);
  return String((call?.type === 'tool_call' && call.input.agent) || 'general-purpose');
}
