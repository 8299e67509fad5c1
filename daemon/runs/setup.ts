import type { Environment } from '../../base/environment.ts';
import { UsageError } from '../../base/errors.ts';
import type { Caller, RunOptions } from '../../protocol/shapes/conversation.ts';
import type { Conversation, DriverName } from '../../storage/conversations.ts';
import type { Terms } from '../../storage/runs.ts';
import { runJob } from '../../system/jobs.ts';
import { loadConfig } from '../config/load.ts';
import type { Config } from '../config/schema.ts';
import { permissionsOf } from '../core/permissions.ts';
import { type Mentions, redactor } from '../core/redact.ts';
import type { Scope } from '../core/scope.ts';
import { settingsOf } from '../machines/engines/index.ts';
import type { Model } from '../models/model.ts';
import { secretSources } from '../secrets/secret-sources.ts';
import { mergeGoal } from './goal.ts';
import { mergePermissions } from './permissions.ts';
import type { RunServices } from './services.ts';

export type Settings = Pick<
  Conversation,
  | 'driver'
  | 'model'
  | 'effort'
  | 'mode'
  | 'budget'
  | 'term'
  | 'machine'
  | 'permissions'
  | 'instructions'
  | 'context_size'
>;

/** The settings that new options are laid over. Without `origin`, they are for a copy that is still to be made. */
export type Current = Partial<Settings & Pick<Conversation, 'origin'>>;

/** What the lifecycle knows of a driver's model. */
export type ModelFacts = Pick<Model, 'id' | 'context' | 'priced'>;

/** A run that has been checked and can start. */
export interface Setup<M extends ModelFacts = ModelFacts> {
  caller: Caller;
  config: Config;
  model: M;
  options: RunOptions;
  /** What holds for the conversation from here on. */
  settings: Settings;
  /** Whether its driver can take the run up again after a crash. */
  resumable: boolean;
}

/** The part of a driver that is asked before a run starts. */
export interface Opener<M extends ModelFacts = ModelFacts> {
  readonly name: DriverName;
  /** What a person may ask of its conversations. */
  readonly can: Readonly<Record<'send' | 'resume' | 'fork', boolean>>;
  /** Throws unless `model`, or the default one, can be used with this config and these keys. Starts nothing. */
  open(model: string | undefined, config: Config, env: Environment): Promise<M>;
}

export async function setUp(
  services: RunServices,
  driver: Opener,
  caller: Caller,
  options: RunOptions = {},
  current?: Current,
  config = loadConfig(services.paths),
): Promise<Setup> {
  const model = await driver.open(options.model ?? current?.model, config, caller.env);
  const settings = {
    driver: driver.name,
    model: model.id,
    context_size: model.context,
    effort: options.effort ?? current?.effort ?? null,
    mode: options.mode ?? current?.mode ?? config.mode,
    budget: options.budget ?? current?.budget ?? null,
    term: options.term ?? current?.term ?? null,
    machine: options.on?.toLowerCase() ?? current?.machine ?? null,
    instructions: (options.instructions ?? current?.instructions) || null,
    permissions: mergePermissions(options, caller, current),
  };
  if (settings.budget !== null && driver.name === 'acp') {
    throw new UsageError(
      `${model.id} does its own spending, which a budget cannot limit. Use --timeout or --max-steps.`,
    );
  }
  if (settings.budget !== null && !model.priced) {
    throw new UsageError(
      `A budget needs a price, and none is known for ${model.id}. Set input_price and output_price under [models."${model.id}"] in ${services.paths.config}.`,
    );
  }
  if (options.schema) await runJob('misfit', [options.schema]);
  if (options.term) await services.terminals.checkPersonal(options.term);
  if (current?.origin !== undefined && settings.machine !== current.machine) {
    throw new UsageError('A conversation stays on its machine. `agt fork --on NAME` goes on somewhere else.');
  }
  if (settings.machine !== null && current?.origin !== null) checkRemote(settings);
  else if (settings.mode === 'auto') await services.sandbox.check();
  if (options.on) await settingsOf(options.on.toLowerCase(), config, caller.env, services.paths);
  return {
    caller,
    config: { ...config, mcp: { ...config.mcp, ...options.mcp } },
    model,
    options,
    settings,
    resumable: driver.can.resume,
  };
}

/** Throws for whatever would take this computer's keys or files into a container. */
function checkRemote({ machine, driver, model, term, permissions }: Settings): void {
  const refuse = (what: string, instead: string) => {
    throw new UsageError(`${what} cannot be used on the machine ${machine}. ${instead}`);
  };
  if (driver !== 'model') refuse(model, 'Its key would have to go there. Use a model, or leave --on out.');
  if (term) refuse('--term', 'That terminal is on this computer.');
  if (permissionsOf({ permissions }).add_dir.length > 0) refuse('--add-dir', 'Only the project goes there.');
}

export function termsOf(options: RunOptions, earlier?: Terms): Terms {
  const { on_request, max_steps, timeout } = options;
  return {
    on_request: on_request ?? earlier?.on_request ?? 'wait',
    steps_left: max_steps ?? earlier?.steps_left ?? null,
    timeout: timeout ?? earlier?.timeout ?? null,
    goal: mergeGoal(options, earlier),
  };
}

/** What tools, terminals and checks need in order to act for `caller` in a conversation. */
export function scopeOf(services: RunServices, id: string, caller: Caller, config = loadConfig(services.paths)): Scope {
  const { env, keys } = services.models.separateKeys(config, caller.env);
  const inFiles = (mentions?: Mentions) => {
    const conversation = services.conversations.get(id);
    const source = services.workspaces.unfinishedCopyOf(conversation)?.source;
    return secretSources.secrets({ conversation, env, source }, mentions);
  };
  return {
    get conversation() {
      return services.conversations.get(id);
    },
    get onRequest() {
      return services.store.runs.latest(id)?.on_request ?? 'wait';
    },
    config,
    env,
    redact: redactor(keys, env, services.secrets.of(id), inFiles),
  };
}
