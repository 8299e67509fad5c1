import { join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { quote } from '../../../base/shell-quote.ts';
import { homeOf } from '../../../system/home.ts';
import { isWithin } from '../../../system/paths.ts';
import { fieldsOf, readSettings } from '../settings.ts';
import type { AgentRow } from './row.ts';

const keys = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'];
const judgedTools = ['Bash', 'Read', 'Edit', 'Write', 'NotebookEdit', 'WebFetch'];

const privateEntries = [
  ...['projects', 'sessions?(-.*)?', 'transcripts', 'file-history', 'shell-snapshots', 'todos', 'tasks', 'teams'],
  ...['plans', 'jobs', 'agent-memory', 'worktrees', 'uploads', 'downloads', 'feedback.*', 'usage-data', 'backups'],
  ...['debug', 'traces', 'telemetry', 'statsig', 'state', 'ide', 'chrome', 'daemon.*', 'security_warnings_state.*'],
  ...['\\.claude\\.json.*', '\\.last-.*'],
];

/** `.claude.json` holds a Console login and the MCP servers, and also a record of every project. */
function globalConfig(env: Environment, workspace: string): string | undefined {
  const config = readSettings(join(env.CLAUDE_CONFIG_DIR || homeOf({ env }), '.claude.json'), JSON.parse);
  if (!config) return undefined;
  const projects = Object.entries(fieldsOf(config.projects)).filter(([path]) => isWithin(path, workspace));
  return JSON.stringify({ ...config, projects: Object.fromEntries(projects), githubRepoPaths: undefined });
}

export const claude: AgentRow = {
  command: ['claude-agent-acp'],
  install: 'npm install -g @agentclientprotocol/claude-agent-acp@latest',
  login: 'claude /login',
  keys,
  state: [
    {
      variable: 'CLAUDE_CONFIG_DIR',
      usual: '~/.claude',
      private: new RegExp(`^(${privateEntries.join('|')})$`),
      hookFiles: ['settings.json'],
      login: { file: '.credentials.json', renewedAt: ['platform.claude.com'], lock: '.oauth_refresh.lock' },
      copies: (env, workspace) => ({ '.claude.json': globalConfig(env, workspace) }),
    },
  ],
  hosts: () => ['api.anthropic.com', 'platform.claude.com'],
  // It asks in either case: agt answers by its own rules, and takes a checkpoint first.
  modes: { asking: 'default', free: 'default' },
  setUp({ shell, hasRules, env, file }) {
    const persons = env.CLAUDE_ENV_FILE ? `. ${quote(env.CLAUDE_ENV_FILE)}\n` : '';
    const options = {
      disallowedTools: shell ? undefined : ['Bash'],
      // An ask rule outranks the person's allow rules, and not their deny rules.
      settings: hasRules ? { permissions: { ask: judgedTools } } : undefined,
    };
    return {
      env: { CLAUDE_ENV_FILE: file('before-command.sh', `${persons}unset ${keys.join(' ')}\n`) },
      meta: { claudeCode: { options } },
    };
  },
};
