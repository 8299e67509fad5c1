import { join } from 'node:path';
import type { Environment } from '../../../base/environment.ts';
import { quote } from '../../../base/shell-quote.ts';
import { homeOf } from '../../../system/home.ts';
import { isWithin } from '../../../system/paths.ts';
import type { Rule } from '../../config/rules.ts';
import { fieldsOf, readSettings } from '../settings.ts';
import { guardsOfPlugins, guardsOfSettings } from './claude-hooks.ts';
import { type AgentRow, pathOf } from './row.ts';

const keys = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'];
const location = { variable: 'CLAUDE_CONFIG_DIR', usual: '~/.claude' };
const settingThatRuns = /"(hooks|env|\w+Helper|aws\w+|enabledPlugins)"\s*:/;

const privateEntries = [
  ...['projects', 'sessions?(-.*)?', 'transcripts', 'file-history', 'shell-snapshots', 'todos', 'tasks', 'teams'],
  ...['plans', 'jobs', 'agent-memory', 'worktrees', 'uploads', 'downloads', 'feedback.*', 'usage-data', 'backups'],
  ...['debug', 'traces', 'telemetry', 'statsig', 'state', 'ide', 'chrome', 'daemon.*', 'security_warnings_state.*'],
  ...['\\.claude\\.json.*', '\\.last-.*'],
];

/** It holds a Console login and the MCP servers, and also a record of every project. */
const globalConfig = (env: Environment) =>
  readSettings(join(env.CLAUDE_CONFIG_DIR || homeOf({ env }), '.claude.json'), JSON.parse);

const projectsAround = (workspace: string, config: Record<string, unknown> | undefined) =>
  Object.entries(fieldsOf(config?.projects)).filter(([path]) => isWithin(path, workspace));

function withOneProject(config: Record<string, unknown> | undefined, workspace: string): string | undefined {
  const projects = Object.fromEntries(projectsAround(workspace, config));
  return config && JSON.stringify({ ...config, projects, githubRepoPaths: undefined });
}

/** Claude's ask rules that make it ask about all that one of agt's rules covers. */
function askingFor(rule: Rule): string[] {
  if (rule.kind !== 'path') return [rule.tool];
  // One slash starts at the rule's own file, which Claude does not know.
  const pattern = rule.pattern.replace(/^\/(?!\/)/, '//**/');
  return ['Bash', `Edit(${pattern})`, ...(rule.tool === 'Read' ? [`Read(${pattern})`] : [])];
}

export const claude: AgentRow = {
  command: ['claude-agent-acp'],
  install: 'npm install -g @agentclientprotocol/claude-agent-acp@latest',
  login: 'claude /login',
  keys,
  state: [
    {
      ...location,
      private: new RegExp(`^(${privateEntries.join('|')})$`),
      hookFiles: ['settings.json'],
      hookData: ['plugins/data'],
      login: { file: '.credentials.json', renewedAt: ['platform.claude.com'], lock: '.oauth_refresh.lock' },
      copies: (env, workspace) => ({ '.claude.json': withOneProject(globalConfig(env), workspace) }),
    },
  ],
  hosts: () => ['api.anthropic.com', 'platform.claude.com'],
  // It asks in either case: agt answers by its own rules, and takes a checkpoint first.
  modes: { asking: 'default', free: 'default' },
  trust: {
    files: {
      '.claude/settings.json': settingThatRuns,
      '.claude/settings.local.json': settingThatRuns,
      '.mcp.json': /"command"/,
    },
    isGiven: (env, workspace) =>
      projectsAround(workspace, globalConfig(env)).some(([, project]) => fieldsOf(project).hasTrustDialogAccepted),
  },
  setUp({ shell, rules, env, workspace, sandboxed, guardsSecrets, file }) {
    const home = pathOf(location, env);
    const persons = env.CLAUDE_ENV_FILE ? `. ${quote(env.CLAUDE_ENV_FILE)}\n` : '';
    const always = guardsSecrets ? ['Bash', 'Read'] : ['Read(.env*)'];
    const options = {
      disallowedTools: shell ? undefined : ['Bash'],
      // An ask rule outranks the person's allow rules, and not their deny rules.
      settings: {
        permissions: { ask: [...new Set([...always, ...[...rules.deny, ...rules.ask].flatMap(askingFor)])] },
        hooks: sandboxed ? guardsOfSettings(home, workspace) : undefined,
      },
    };
    return {
      env: { CLAUDE_ENV_FILE: file('before-command.sh', `${persons}unset ${keys.join(' ')}\n`) },
      replacements: (sandboxed ? guardsOfPlugins(home, workspace) : []).map(({ at, text }, index) => ({
        at,
        from: file(`plugin-${index}.json`, text),
      })),
      meta: { claudeCode: { options } },
    };
  },
};
