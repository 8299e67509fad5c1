import { execFile } from 'node:child_process';
import { homedir } from 'node:os';
import type { Environment } from '../../base/environment.ts';
import { systemCode, UsageError } from '../../base/errors.ts';
import { expandHome } from '../../system/home.ts';
import { withTrustedPaths } from '../../system/programs.ts';
import type { KeyFile } from '../config/keys.ts';
import type { Config } from '../config/schema.ts';
import { objectionToRunning } from '../resources/project-code.ts';
import { keyVariablesOf, type Provider, providerNames, variable } from './provider.ts';
import { builtIn } from './providers.ts';

/** Leaves the person time to unlock a password manager. */
const COMMAND_TIMEOUT_MS = 60_000;
/** Long enough that a burst of runs asks the password manager once, short enough to notice a changed key soon. */
const COMMAND_REUSE_MS = 5 * 60_000;
/** How many keys from `api_key_cmd` are kept for redaction. Short-lived tokens would otherwise pile up. */
const REMEMBERED_KEYS = 64;
/** A shorter value is a stand-in such as `none`, and hiding it wherever it occurs would garble text. */
export const MIN_SECRET_LENGTH = 8;

/** Variables in which other clients keep a provider's key. agt does not use them, but still hides them from shells. */
const OTHER_KEY_VARIABLES = ['ANTHROPIC_AUTH_TOKEN', 'OPENAI_ADMIN_KEY'];

/** Every variable that may hold a provider's key. No agent's shell gets one. */
export const allKeyVariables = (config: Config): Set<string> =>
  new Set([
    ...OTHER_KEY_VARIABLES,
    ...Object.values(builtIn).flatMap(({ keyVariables }) => keyVariables),
    ...providerNames(config).flatMap((name) => keyVariablesOf(name, config)),
  ]);

export interface Key {
  value: string;
  /** A variable's name, `api_key_cmd` or `agt login`. */
  source: string;
}

/** Finds providers' keys: from `api_key_cmd` if there is one, else the caller's environment, else `agt login`. */
export class Credentials {
  readonly #commands = new Map<string, { at: number; output: Promise<string> }>();
  #fromCommands: string[] = [];

  constructor(private readonly stored: KeyFile) {}

  /** Where a provider's key would come from. It runs no command. */
  sourceOf(name: string, config: Config, env: Environment): string | undefined {
    if (config.providers[name]?.api_key_cmd) return 'api_key_cmd';
    return this.#atHand(name, keyVariablesOf(name, config), env)?.source;
  }

  /** Throws if the provider needs a key and has none. `fresh`: do not reuse a command's earlier output. */
  async keyFor(provider: Provider, env: Environment, fresh = false): Promise<Key | undefined> {
    const { name, keyCommand, keyVariables, keyOptional } = provider;
    const key = keyCommand
      ? { value: await this.#run(keyCommand, name, env, fresh), source: 'api_key_cmd' }
      : this.#atHand(name, keyVariables, env);
    if (key) checkKey(key.value, `The key for ${name} from ${key.source}`);
    else if (!keyOptional) throw new UsageError(`There is no key for ${name}. ${howToSetKey(provider)}`);
    return key;
  }

  separate(config: Config, env: Environment): { env: Environment; keys: string[] } {
    const variables = allKeyVariables(config);
    const keys = new Set([
      ...[...variables].flatMap((name) => variable(env, name) ?? []),
      ...Object.values(config.providers).flatMap(({ headers = {} }) => secretsIn(headers)),
      ...this.#storedKeys(),
      ...this.#fromCommands,
    ]);
    const isCopy = (value: string) => value.length >= MIN_SECRET_LENGTH && keys.has(value.trim());
    const rest = Object.entries(env).filter(([name, value]) => !variables.has(name) && !isCopy(value));
    return { env: Object.fromEntries(rest), keys: [...keys] };
  }

  /** Ignores a damaged key file, so that it fails only the runs that need a key from it. */
  #storedKeys(): string[] {
    try {
      return [...this.stored.read().values()];
    } catch {
      return [];
    }
  }

  #atHand(provider: string, variables: string[], env: Environment): Key | undefined {
    for (const source of variables) {
      const value = variable(env, source);
      if (value) return { value, source };
    }
    const value = this.stored.read().get(provider);
    return value ? { value, source: 'agt login' } : undefined;
  }

  async #run(command: string[], provider: string, env: Environment, fresh: boolean): Promise<string> {
    for (const [id, { at }] of this.#commands) if (Date.now() - at > COMMAND_REUSE_MS) this.#commands.delete(id);
    // The command may print another key for a caller with another environment.
    const id = JSON.stringify([command, env]);
    const run = (!fresh && this.#commands.get(id)) || { at: Date.now(), output: firstLineOf(command, provider, env) };
    this.#commands.set(id, run);
    try {
      const key = await run.output;
      this.#fromCommands = [...new Set([key, ...this.#fromCommands])].slice(0, REMEMBERED_KEYS);
      return key;
    } catch (error) {
      this.#commands.delete(id);
      throw error;
    }
  }
}

/** The values of headers whose names suggest a secret, less a scheme such as `Bearer`. */
export const secretsIn = (headers: Record<string, string>): string[] =>
  Object.entries(headers)
    .filter(([name]) => /auth|key|token|secret|cookie/i.test(name))
    .map(([, value]) => value.replace(/^\w+ /, ''));

export function howToSetKey({ name, keyVariables: [first] }: Provider): string {
  return first ? `Set ${first}, or run \`agt login ${name}\`.` : `Run \`agt login ${name}\`.`;
}

export function checkKey(key: string, subject: string): void {
  if (/^[ -~]+$/.test(key)) return;
  throw new UsageError(`${subject} is empty, or holds a line break or a character that no key has. Copy it again.`);
}

/** Runs `api_key_cmd`. Its first line is the key, which is the convention of `pass`. */
function firstLineOf([program = '', ...args]: string[], provider: string, env: Environment): Promise<string> {
  return new Promise((resolve, reject) => {
    const objection = objectionToRunning([program, ...args], homedir(), env);
    if (objection) throw new UsageError(`The api_key_cmd of ${provider} ${objection}`);
    const options = {
      env: withTrustedPaths(env),
      cwd: homedir(),
      timeout: COMMAND_TIMEOUT_MS,
      killSignal: 'SIGKILL',
    } as const;
    const child = execFile(expandHome(program, homedir()), args, options, (error, stdout, stderr) => {
      const key = stdout.trim().split('\n')[0]?.trim();
      if (key && !error) return resolve(key);
      let what = error ? `failed (${systemCode(error) ?? `exit code ${error.code}`})` : 'printed nothing';
      if (error?.killed) what = `gave no key within ${COMMAND_TIMEOUT_MS / 1000} s`;
      const said = stderr.trim().split('\n').at(-1)?.slice(0, 200);
      const cause = `The api_key_cmd of ${provider}, ${program}, ${what}${said ? `: ${said}` : ''}`;
      reject(new UsageError(`${cause}. It must print the key without needing a terminal.`));
    });
    child.stdin?.end();
  });
}
