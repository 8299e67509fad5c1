import { join } from 'node:path';
import type { AuthenticateRequest } from '@agentclientprotocol/sdk/unstable';
import { parse } from 'smol-toml';
import type { Environment } from '../../../base/environment.ts';
import { attempt } from '../../../base/errors.ts';
import { isWithin } from '../../../system/paths.ts';
import { fieldsOf, readSettings } from '../settings.ts';
import { hooksSetting, trustedGuards } from './codex-hooks.ts';
import { type AgentRow, pathOf, type StateDirectory } from './row.ts';

const keys = ['OPENAI_API_KEY', 'CODEX_API_KEY'];
/** The variable in which the adapter hands Codex a gateway's `Authorization`. */
const GATEWAY_KEY = 'CODEX_ACP_PROVIDER_HEADER_1';

const home: StateDirectory = {
  variable: 'CODEX_HOME',
  usual: '~/.codex',
  private:
    /^((archived_)?sessions|shell_snapshots|memories.*|worktrees|attachments|generated_images|sqlite|app-server.*|installation_id|version\.json|\.codex-global-state.*|.*-locks)$/,
  hookFiles: ['hooks.json', 'config.toml'],
  login: { file: 'auth.json', renewedAt: ['auth.openai.com'] },
};

const configOf = (env: Environment) => readSettings(join(pathOf(home, env), 'config.toml'), parse) ?? {};

/** The method `api-key` would save the key in auth.json, as the person's login. A gateway is kept in memory. */
function asGateway(key: string, env: Environment): AuthenticateRequest {
  const config = configOf(env);
  const provider = fieldsOf(fieldsOf(config.model_providers)[String(config.model_provider)]);
  const baseUrl = provider.base_url ?? config.openai_base_url ?? (env.OPENAI_BASE_URL || 'https://api.openai.com/v1');
  const gateway = { baseUrl, providerName: 'OpenAI', headers: { Authorization: `Bearer ${key}` } };
  return { methodId: 'gateway', _meta: { gateway } };
}

export const codex: AgentRow = {
  command: ['codex-acp'],
  install: 'npm install -g @agentclientprotocol/codex-acp@latest',
  login: 'codex login',
  keys,
  state: [home],
  hosts: () => ['chatgpt.com', 'api.openai.com', 'auth.openai.com'],
  modes: { asking: 'read-only', free: 'agent-full-access' },
  isHooked: true,
  trust: {
    files: { '.codex/config.toml': /\S/ },
    isGiven: (env, workspace) =>
      Object.entries(fieldsOf(configOf(env).projects)).some(
        ([path, project]) => isWithin(path, workspace) && fieldsOf(project).trust_level === 'trusted',
      ),
  },
  setUp({ shell, env, workspace, sandboxed, readOnly, hook }) {
    const key = (env.CODEX_API_KEY || env.OPENAI_API_KEY)?.trim();
    const persons = fieldsOf(attempt(() => JSON.parse(env.CODEX_CONFIG ?? '')));
    // With full access it asks about no MCP tool, and one may change things that no sandbox covers.
    const own = { matcher: `Bash|apply_patch${readOnly ? '|^mcp__' : ''}`, command: hook };
    const config = {
      ...persons,
      // A snapshot of its shell would put its key on the disk.
      features: { ...fieldsOf(persons.features), shell_snapshot: false, ...(!shell && { shell_tool: false }) },
      ...Object.fromEntries([...keys, GATEWAY_KEY].map((name) => [`shell_environment_policy.set.${name}`, ''])),
      hooks: hooksSetting(own, sandboxed ? trustedGuards(configOf(env), pathOf(home, env), workspace) : []),
    };
    return {
      env: { NO_BROWSER: '1', CODEX_CONFIG: JSON.stringify(config) },
      signIn: key ? () => asGateway(key, env) : undefined,
    };
  },
};
