import type { Environment } from '../../base/environment.ts';

const VARIABLE = /\$\{([A-Za-z_]\w*)(?::-((?:[^{}]|\{[^{}]*\})*))?\}/g;

/** Replaces `${NAME}` and `${NAME:-default}`. As in a shell, the default also stands in for an empty value. */
export function expand(text: string, env: Environment, ifUnset: (name: string) => string = refuse): string {
  return text.replace(VARIABLE, (_, name: string, fallback: string | undefined) => {
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    return fallback === undefined ? (value ?? ifUnset(name)) : value || expand(fallback, env, ifUnset);
  });
}

function refuse(name: string): never {
  throw new Error(`${name} is not set, or is a provider's key, which no server gets`);
}
