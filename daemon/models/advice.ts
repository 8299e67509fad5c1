import { proxyFor } from '../config/proxy.ts';
import { howToSetKey } from './credentials.ts';
import type { Diagnosis } from './diagnosis.ts';
import type { Connection } from './http/exchange.ts';
import { type Failure, ModelError } from './model.ts';

/** What happened, for a person. */
export function describe({ cause, detail }: Diagnosis, { provider, key, env }: Connection, model: string): string {
  const { name, baseUrl } = provider;
  const proxy = proxyFor(new URL(baseUrl), env);
  const what = {
    key: key ? `${name} refused the key from ${key.source}` : `${name} wants a key`,
    credit: `The ${name} account is out of credit`,
    quota: `The ${name} account has used up its quota for now`,
    policy: `${name} refused the request under its content policy`,
    model: `${name} has no model ${model}`,
    overflow: `The conversation does not fit the context window of ${name}/${model}`,
    'rate-limit': `${name} is rate-limiting requests`,
    overload: `${name} is overloaded`,
    server: `${name} had a server error`,
    connection: `The connection to ${name} at ${baseUrl}${proxy ? ` through the proxy ${proxy.host}` : ''} failed`,
    endless: `The response of ${name}/${model} does not end`,
    certificate: `The certificate of ${baseUrl} is not trusted`,
    address: `${baseUrl} does not answer as the ${provider.api} API does for ${model}`,
    rejected: `${name} refused the request`,
  };
  return `${what[cause]} (${detail}).`;
}

/** The error that ends a run: what happened, and the next step. */
export function failureOf(diagnosis: Diagnosis, connection: Connection, model: string): ModelError {
  const [failure, fix] = remedy(diagnosis, connection, model);
  return new ModelError(failure, `${describe(diagnosis, connection, model)} ${fix}`);
}

function remedy({ cause, waitMs }: Diagnosis, { provider, key }: Connection, model: string): [Failure, string] {
  switch (cause) {
    case 'key':
      if (!key) return ['key', howToSetKey(provider)];
      if (key.source === 'agt login') return ['key', `Run \`agt login ${provider.name}\` with a valid key.`];
      return ['key', `Correct ${key.source}, then \`agt resume\`.`];
    case 'credit':
      return ['credit', 'Add credit and `agt resume`, or switch with `agt resume --model`.'];
    case 'quota':
      return ['transient', 'Run `agt resume` once it is renewed, or switch with `agt resume --model`.'];
    case 'policy':
      return ['rejected', 'Reword the task with `agt send`, or switch with `agt resume --model`.'];
    case 'endless':
      return [
        'rejected',
        `Set max_output under [models."${provider.name}/${model}"], or switch with \`agt resume --model\`.`,
      ];
    case 'model': {
      const pull = provider.api === 'ollama' ? `Run \`ollama pull ${model}\`, or pick` : 'Pick';
      return ['model', `${pull} one from \`agt models\` and pass it with --model.`];
    }
    case 'overflow':
      return [
        'overflow',
        `Send a shorter message, switch to a larger model with --model, or check context under [models."${provider.name}/${model}"].`,
      ];
    case 'certificate':
      return ['rejected', "If the server is yours or your company's, point NODE_EXTRA_CA_CERTS at its authority."];
    case 'address':
      return ['rejected', `Check ${provider.urlSetting}, and the model's name with \`agt models\`.`];
    case 'rejected':
      return ['rejected', '`agt inspect` shows the request; `agt resume --model` tries another model.'];
    case 'connection':
      return ['transient', `Check that the server is up, and ${provider.urlSetting}; then \`agt resume\`.`];
    default:
      return [
        'transient',
        `Run \`agt resume\` ${waitMs && waitMs >= 1000 ? `in ${formatWait(waitMs)}` : 'later'}, or switch with --model.`,
      ];
  }
}

export function formatWait(ms: number): string {
  if (ms >= 120_000) return `${Math.round(ms / 60_000)} min`;
  return `${Number((ms / 1000).toFixed(ms < 10_000 ? 1 : 0))} s`;
}
