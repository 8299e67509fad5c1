import type { Environment } from '../../base/environment.ts';
import { messageOf, UsageError } from '../../base/errors.ts';
import type { Paths } from '../../system/paths.ts';
import { namesAgent } from '../config/agents.ts';
import { KeyFile } from '../config/keys.ts';
import type { Config } from '../config/schema.ts';
import type { AttachmentFiles } from '../core/attachments.ts';
import { Attacher, type Experience } from './attachments/attacher.ts';
import { Credentials, checkKey } from './credentials.ts';
import { offeredModels, showOllamaModel } from './discovery.ts';
import { factsOf } from './facts.ts';
import { HostedModel } from './hosted-model.ts';
import type { Connection } from './http/exchange.ts';
import { ListedWindows } from './listed-windows.ts';
import { type Listing, listModels } from './listing.ts';
import type { Model } from './model.ts';
import { chosenModel, type ModelName, readModelName, readProviderName } from './names.ts';
import {
  isShadowed,
  ownProviderNames,
  type ProviderContext,
  providerNames,
  resolveProvider,
  variable,
} from './provider.ts';
import { builtIn, FROM_ENVIRONMENT } from './providers.ts';

/** Turns a model's name, the config and a caller's environment into a model that can be asked. */
export class Models {
  readonly #stored: KeyFile;
  readonly #credentials: Credentials;
  readonly #listedWindows = new ListedWindows();
  readonly #experiences = new Map<string, Experience>();

  constructor(
    private readonly paths: Pick<Paths, 'config' | 'keys'>,
    private readonly files: Pick<AttachmentFiles, 'read'>,
  ) {
    this.#stored = new KeyFile(paths.keys);
    this.#credentials = new Credentials(this.#stored);
  }

  /** The default model if `name` is undefined. Throws a `UsageError` that says what is missing. */
  async open(name: string | undefined, config: Config, env: Environment): Promise<Model> {
    if (namesAgent(name, config))
      throw new UsageError(`${name} is an agent, and this needs a model. \`agt models\` lists them.`);
    const context = this.#context(config, env);
    const chosen = name === undefined ? await this.#default(context) : readModelName(name, context);
    if (!chosen) throw new UsageError(this.#howToSetUp(context));
    const { model } = chosen;
    const connection = await this.#connect(chosen.provider, context);
    const { provider } = connection;
    const settings = config.models[`${provider.name}/${model}`];
    const shown =
      provider.api === 'ollama' && !settings?.context ? await showOllamaModel(connection, model) : undefined;
    const facts = await factsOf(provider, model, settings, shown?.context);
    facts.context ??= (await this.#listedWindows.of(connection, model)) ?? null;
    const freshKey = () => this.#credentials.keyFor(provider, env, true);
    const attacher = new Attacher(
      connection,
      model,
      settings?.vision,
      this.#experienceOf(connection, model),
      this.files,
    );
    return new HostedModel(model, { ...connection, extraBody: settings?.extra_body }, facts, freshKey, attacher);
  }

  /** The id of the model that a new conversation would get. Throws if its set-up is incomplete. */
  async defaultId(config: Config, env: Environment, offline = false): Promise<string | null> {
    const chosen = await this.#default(this.#context(config, env), offline);
    return chosen ? `${chosen.provider}/${chosen.model}` : null;
  }

  /** Returns `env` without providers' keys, for shells, and every key seen so far, for redaction. */
  separateKeys(config: Config, env: Environment): { env: Environment; keys: string[] } {
    return this.#credentials.separate(config, env);
  }

  /** Where a provider's key would come from. It runs no command and asks no server. */
  keySource(name: string, config: Config, env: Environment): { provider: string; source: string | null } {
    const provider = readProviderName(name, config);
    return { provider, source: this.#credentials.sourceOf(provider, config, env) ?? null };
  }

  saveKey(provider: string, key: string, config: Config): void {
    checkKey(key.trim(), 'That key');
    this.#stored.save(readProviderName(provider, config), key.trim());
  }

  /** Returns whether a key was stored. It also works for a provider that is no longer in the config. */
  removeKey(provider: string, config: Config): boolean {
    return this.#stored.remove(provider) || this.#stored.remove(readProviderName(provider, config));
  }

  /** The models of every provider that is set up. */
  async list(config: Config, env: Environment, offline = false): Promise<Listing> {
    const context = this.#context(config, env);
    const fromEnvironment = variable(env, 'LLM_BASE_URL') && variable(env, 'LLM_MODEL');
    const ids = [...Object.keys(config.models), config.model ?? '', `${FROM_ENVIRONMENT}/${fromEnvironment ?? ''}`];
    const listOne = async (name: string): Promise<Listing> => {
      const isSetUp = this.#isSetUp(name, context);
      if (!isSetUp && name !== 'ollama') return { models: [], notes: [] };
      const named = ids.flatMap((id) => (id.toLowerCase().startsWith(`${name}/`) && id.slice(name.length + 1)) || []);
      const connect = offline ? undefined : () => this.#connect(name, context);
      const listing = await listModels(resolveProvider(name, context), connect, named, config);
      // Most people do not run Ollama, so a provider that was never set up reports no errors.
      return isSetUp ? listing : { ...listing, notes: [] };
    };
    const listings = await Promise.all(
      providerNames(config).map((name) => listOne(name).catch((error) => ({ models: [], notes: [messageOf(error)] }))),
    );
    const models = listings.flatMap((listing) => listing.models);
    const notes = listings.flatMap((listing) => listing.notes);
    return { models, notes: models.length > 0 ? notes : [...notes, this.#howToSetUp(context)] };
  }

  #experienceOf({ provider }: Connection, model: string): Experience {
    const key = `${provider.api} ${provider.baseUrl} ${model}`;
    const experience = this.#experiences.get(key) ?? { learnt: {}, verdicts: new Map() };
    this.#experiences.set(key, experience);
    return experience;
  }

  #context(config: Config, env: Environment): ProviderContext {
    return { config, env, configFile: this.paths.config };
  }

  async #connect(name: string, context: ProviderContext): Promise<Connection> {
    const provider = resolveProvider(name, context);
    return { provider, key: await this.#credentials.keyFor(provider, context.env), env: context.env };
  }

  #isSetUp(name: string, context: ProviderContext): boolean {
    const { config, env } = context;
    if (isShadowed(name, context)) return false;
    if (ownProviderNames(config).includes(name)) return true;
    const row = builtIn[name];
    if (row && !row.keyOptional) return this.#credentials.sourceOf(name, config, env) !== undefined;
    return name in config.providers || variable(env, row?.urlVariable) !== undefined;
  }

  async #default(context: ProviderContext, offline = false): Promise<ModelName | undefined> {
    const chosen = chosenModel(context);
    if (chosen) return chosen;
    const { config, env } = context;
    const hasKey = (name: string) => this.#credentials.sourceOf(name, config, env) !== undefined;
    const withKeys = Object.entries(builtIn).flatMap(([provider, { defaultModel: model }]) =>
      model && hasKey(provider) ? [{ provider, model }] : [],
    );
    const first = withKeys.find(({ provider }) => !builtIn[provider]?.givesWay);
    if (first) return first;
    const own = ownProviderNames(config).filter((name) => !config.providers[name]?.api_key_env || hasKey(name));
    const described = Object.keys(config.models).find((id) => own.some((name) => id.startsWith(`${name}/`)));
    if (described) return readModelName(described, context);
    for (const provider of offline ? [] : [...own, 'ollama']) {
      const model = await this.#firstOffered(provider, context).catch(() => undefined);
      if (model) return { provider, model };
    }
    return withKeys[0];
  }

  /** Ollama lists the newest first, and not all of its models can call tools. */
  async #firstOffered(provider: string, context: ProviderContext): Promise<string | undefined> {
    const connection = await this.#connect(provider, context);
    const offered = await offeredModels(connection);
    for (const { name } of connection.provider.api === 'ollama' ? offered : []) {
      if ((await showOllamaModel(connection, name)).callsTools) return name;
    }
    return offered[0]?.name;
  }

  #howToSetUp({ config, configFile, env }: ProviderContext): string {
    if (variable(env, 'LLM_API_KEY')) {
      return "LLM_API_KEY is set, but LLM_BASE_URL and LLM_MODEL are not. Set them to the server's address and a model of it.";
    }
    const [own] = ownProviderNames(config);
    if (own)
      return `No model is chosen, and ${own} lists none. Pass --model ${own}/MODEL, or set model in ${configFile}.`;
    return (
      'No model is set up. Set a key such as ANTHROPIC_API_KEY or OPENAI_API_KEY, run `agt login PROVIDER`, or start Ollama ' +
      'and pull a model. For any OpenAI-compatible server, set LLM_BASE_URL, LLM_MODEL and, if it needs one, LLM_API_KEY.'
    );
  }
}
