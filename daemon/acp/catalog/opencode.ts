import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse } from 'jsonc-parser';
import { attempt } from '../../../base/errors.ts';
import { fieldsOf, readSettings } from '../settings.ts';
import plugin from './opencode-plugin.mjs?raw';
import { type AgentRow, pathOf, type StateDirectory } from './row.ts';

const keys = ['OPENCODE_API_KEY'];
/** A rule that denies every tool until the plugin takes it out, so that an opencode which skips plugins does nothing unasked. */
const LOCKOUT = '**';

/** By the providers' names in auth.json. */
const providerHosts: Record<string, string[]> = {
  anthropic: ['api.anthropic.com'],
  openai: ['chatgpt.com', 'api.openai.com', 'auth.openai.com'],
  google: ['generativelanguage.googleapis.com'],
  'github-copilot': ['api.githubcopilot.com'],
  openrouter: ['openrouter.ai'],
};

const common = { below: 'opencode', isCommon: true };
const data: StateDirectory = {
  ...common,
  variable: 'XDG_DATA_HOME',
  usual: '~/.local/share',
  private: /^(?!mcp-auth\.json$)/,
  login: { file: 'auth.json', renewedAt: ['auth.openai.com'] },
};

export const opencode: AgentRow = {
  command: ['opencode', 'acp'],
  install: 'npm install -g opencode-ai@latest',
  login: 'opencode auth login',
  keys,
  state: [
    data,
    { ...common, variable: 'XDG_STATE_HOME', usual: '~/.local/state', private: /^(?!model\.json$)/ },
    { ...common, variable: 'XDG_CONFIG_HOME', usual: '~/.config' },
  ],
  hosts(env) {
    const logins = attempt(() => readSettings(join(pathOf(data, env), 'auth.json'), JSON.parse)) ?? {};
    const providers = Object.entries(providerHosts).flatMap(([name, hosts]) => (name in logins ? hosts : []));
    // It installs its providers' libraries and its plugins from npm.
    return ['opencode.ai', 'models.opencode.ai', 'registry.npmjs.org', ...providers];
  },
  setUp({ shell, rules, env, guardsSecrets, file }) {
    const [config, permission] = [env.OPENCODE_CONFIG_CONTENT, env.OPENCODE_PERMISSION].map((text) =>
      fieldsOf(parse(text ?? '')),
    );
    const asksToRead = guardsSecrets || [...rules.deny, ...rules.ask].some(({ tool }) => tool === 'Read');
    const own = [pathToFileURL(file('agt.mjs', plugin)).href, { keys, lockout: LOCKOUT, shell, asksToRead }];
    return {
      env: {
        OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...config, plugin: [...[config?.plugin ?? []].flat(), own] }),
        OPENCODE_PERMISSION: JSON.stringify({ ...permission, [LOCKOUT]: 'deny' }),
        // It listens on a port besides, where anybody could otherwise list its sessions.
        OPENCODE_SERVER_PASSWORD: randomUUID(),
      },
    };
  },
};
