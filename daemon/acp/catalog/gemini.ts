import { stringify } from 'smol-toml';
import { quote } from '../../../base/shell-quote.ts';
import { join } from 'node:path';
import { beforeToolHooks } from './gemini-hooks.ts';
import { type AgentRow, pathOf, type StateDirectory } from './row.ts';

const keys = ['GEMINI_API_KEY', 'GOOGLE_API_KEY'];
/** An admin's rule outranks all of the person's, so agt gives none that allows or asks. */
const denial = { toolName: 'run_shell_command', decision: 'deny', priority: 100 };

const home: StateDirectory = {
      variable: 'GEMINI_CLI_HOME',
      usual: '~',
      below: '.gemini',
      private: /^(projects\.json.*|state\.json|installation_id|antigravity.*|.*browser-profile)$/,
      hookFiles: ['settings.json'],
      login: { file: 'oauth_creds.json' },
    };

export const gemini: AgentRow = {
  command: ['gemini', '--acp'],
  install: 'npm install -g @google/gemini-cli@latest',
  login: 'gemini',
  keys,
  state: [home],
  hosts: () => ['generativelanguage', 'cloudcode-pa', 'www', 'oauth2'].map((name) => `${name}.googleapis.com`),
  modes: { asking: 'default', free: 'default' },
  setUp({ shell, deniedPrefixes, env, file }) {
    const byRule = deniedPrefixes.map((commandPrefix) => ({
      ...denial,
      commandPrefix,
      denyMessage: `agt's rules deny \`${commandPrefix}\`. Do not try it another way.`,
    }));
    const rule = shell ? byRule : [denial];
    const persons = env.BASH_ENV ? `. ${quote(env.BASH_ENV)}\n` : '';
    // Gemini sets GEMINI_CLI for its commands. A script that starts Gemini itself must keep the keys.
    const unset = `[ -z "\${GEMINI_CLI-}" ] || unset ${keys.join(' ')}\n`;
    return {
      env: { BASH_ENV: file('before-command.sh', persons + unset) },
      args: rule.length > 0 ? ['--admin-policy', file('policy.toml', stringify({ rule }))] : [],
      skippedHooks: beforeToolHooks(join(pathOf(home, env), 'settings.json')),
    };
  },
};
