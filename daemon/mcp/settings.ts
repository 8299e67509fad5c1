import type { Environment } from '../../base/environment.ts';
import { expand } from '../config/variables.ts';
import type { Confinement } from '../sandbox/sandbox.ts';
import type { Definition } from './definitions.ts';

export interface StdioSettings {
  command: string[];
  cwd: string;
  env: Environment;
  /** The server's confinement. A change of it starts the server afresh. */
  confined?: Confinement & { terms: string; projectCode?: string };
  /** The server is fetched by npx, which must not see the project. */
  startsOutsideProject?: boolean;
}

export interface HttpSettings {
  url: string;
  headers: Record<string, string>;
}

/** How to run or reach a server, wherever it was defined. `timeout` is in seconds. */
export type Settings = (StdioSettings | HttpSettings) & { timeout?: number };

const SHELL = /(^|\/)(ba|da|k|z|fi)?sh$/;

/** Fills in a definition's variables, which let tokens stay out of the file. */
export function settingsOf({ written }: Definition, env: Environment, cwd: string): Settings {
  const { command, url, timeout } = written;
  const expandAll = (table: Record<string, string> = {}) =>
    Object.fromEntries(Object.entries(table).map(([key, value]) => [key, expand(value, env)]));

  if (command?.length) {
    const own = expandAll(written.env);
    return { command: expandCommand(command, { ...env, ...own }), cwd, env: own, timeout };
  }
  if (!url) throw new Error('it has neither a command nor a url');
  const address = expand(url, env);
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) throw new Error('its url is not an http or https URL');
  return { url: address, headers: expandAll(written.headers), timeout };
}

/** An argument may be code with a `${…}` of its own, so a shell's script and an unknown name are left as they are. */
function expandCommand(command: string[], env: Environment): string[] {
  const shell = command.findIndex((word) => SHELL.test(word));
  const flag = shell < 0 ? -1 : command.findIndex((word, at) => at > shell && /^-[a-z]*c[a-z]*$/.test(word));
  return command.map((word, at) => (flag > 0 && at === flag + 1 ? word : expand(word, env, (name) => `\${${name}}`)));
}
