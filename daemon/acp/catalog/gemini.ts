import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { stringify } from 'smol-toml';
import { quote } from '../../../base/shell-quote.ts';
import type { Rule } from '../../config/rules.ts';
import { readSettings } from '../settings.ts';
import { beforeToolHooks } from './gemini-hooks.ts';
import { type AgentRow, pathOf, type StateDirectory } from './row.ts';

const keys = ['GEMINI_API_KEY', 'GOOGLE_API_KEY'];
/** An admin's rule outranks all of the person's, so agt gives none that allows or asks. */
const denial = { toolName: 'run_shell_command', decision: 'deny', priority: 100 };
/** It outranks Gemini's defaults, and none of the person's rules. */
const asking = { toolName: 'read_file', decision: 'ask_user', priority: 0 };

/** Programs that print a file, and that Gemini runs unasked whatever a policy asks for. */
const READERS = 'cat|tac|head|tail|grep|rg|nl|cut|paste|rev|uniq|sed';

/** Matches a reader that is given such a path. Gemini tests it on the command as a JSON string, and drops a pattern with a repeated group. */
function readingOf(pattern: string): string {
  const literal = pattern.replace(/^(~|\.*|\*\*)\/+|\/\**$/g, '').replace(/[.+^$(){}|[\]\\]/g, '\\$&');
  const path = literal.replace(/\*\*\/?|\*|\?/g, (glob) => (glob === '?' ? '.' : '\\S*'));
  return `(${READERS})\\b.*[ /'"]${path}[ /'"\\\\]`;
}

/** For the commands that Gemini runs unasked: those that only read, and those that the person's policies allow. */
function denialsFor(rule: Rule): object[] {
  if (rule.kind === 'tool' && rule.tool === 'Bash') return [denial];
  if (rule.kind === 'path' && rule.tool === 'Read' && rule.except.length === 0)
    return [{ ...denial, commandRegex: readingOf(rule.pattern) }];
  return rule.kind === 'command' && rule.form === 'prefix' ? [{ ...denial, commandPrefix: rule.pattern }] : [];
}

/** Gemini cannot be made to ask before it prints these. Its `read_file` does ask. */
const secretDenials = ['.env', '.env.local', '.env.production'].map((name) => ({
  ...denial,
  commandRegex: readingOf(name),
}));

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
  setUp({ shell, rules, env, guardsSecrets, file }) {
    const settingsFile = join(pathOf(home, env), 'settings.json');
    const settings = readSettings(settingsFile, parse) ?? {};
    const denied = shell ? [...rules.deny.flatMap(denialsFor), ...(guardsSecrets ? secretDenials : [])] : [denial];
    // Naming a policy takes the place of the person's, so theirs are named too.
    const named = [settings.policyPaths ?? []].flat().map(String);
    const policies = [
      ...(named.length > 0 ? named : [join(pathOf(home, env), 'policies')]),
      file('asking.toml', stringify({ rule: [asking] })),
    ];
    const persons = env.BASH_ENV ? `. ${quote(env.BASH_ENV)}\n` : '';
    // Gemini sets GEMINI_CLI for its commands. A script that starts Gemini itself must keep the keys.
    const unset = `[ -z "\${GEMINI_CLI-}" ] || unset ${keys.join(' ')}\n`;
    return {
      env: { BASH_ENV: file('before-command.sh', persons + unset) },
      args: [
        ...policies.flatMap((path) => ['--policy', path]),
        ...(denied.length > 0 ? ['--admin-policy', file('denied.toml', stringify({ rule: denied }))] : []),
      ],
      skippedHooks: beforeToolHooks(settings, settingsFile),
    };
  },
};
