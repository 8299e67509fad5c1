// The agents that agt knows by name. Anything that differs between them is in their rows.
import { randomUUID } from 'node:crypto';
import type { Environment } from '../../base/environment.ts';

/** A directory in which an agent keeps its state, and which a variable can move. */
export interface StateDirectory {
  variable: string;
  usual: string;
  /** Below it. An agent renews its tokens there, so these are shared with a sandbox and stay writable. */
  login?: string[];
  /** Below it. A sandbox can read these. */
  settings?: string[];
}

/** `shell` is false when agt's terminals take the place of its own. */
interface Wishes {
  shell: boolean;
}

export interface AgentRow {
  command: string[];
  install?: string;
  login?: string;
  /** The variables that it gets, of those that hold keys. */
  keys: string[];
  state: StateDirectory[];
  /** Its own mode where a person must be asked, and where it is confined or has leave to do anything. */
  modes?: { asking: string; free: string };
  env?(wishes: Wishes): Environment;
  /** A file to write for it, and the option that names the file. */
  file?(wishes: Wishes): { option: string; name: string; text: string } | undefined;
  /** The `_meta` of its session. */
  meta?(wishes: Wishes): Record<string, unknown>;
}

export const catalog: Record<string, AgentRow> = {
  claude: {
    command: ['claude-agent-acp'],
    install: 'npm install -g @agentclientprotocol/claude-agent-acp@latest',
    login: 'claude /login',
    keys: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'],
    state: [
      {
        variable: 'CLAUDE_CONFIG_DIR',
        usual: '~/.claude',
        login: ['.credentials.json'],
        settings: ['settings.json', 'CLAUDE.md', 'skills', 'commands', 'agents'],
      },
    ],
    // It asks in either case: agt answers by its own rules, and takes a checkpoint first.
    modes: { asking: 'default', free: 'default' },
    meta: ({ shell }) => (shell ? {} : { claudeCode: { options: { disallowedTools: ['Bash'] } } }),
  },
  codex: {
    command: ['codex-acp'],
    install: 'npm install -g @agentclientprotocol/codex-acp@latest',
    login: 'codex login',
    keys: ['OPENAI_API_KEY', 'CODEX_API_KEY'],
    state: [
      {
        variable: 'CODEX_HOME',
        usual: '~/.codex',
        login: ['auth.json'],
        settings: ['config.toml', 'AGENTS.md', 'prompts', 'rules'],
      },
    ],
    modes: { asking: 'read-only', free: 'agent-full-access' },
    // A snapshot of its shell would put its key on the disk.
    env: ({ shell }) => ({
      NO_BROWSER: '1',
      CODEX_CONFIG: JSON.stringify({ features: { shell_snapshot: false, ...(!shell && { shell_tool: false }) } }),
    }),
  },
  gemini: {
    command: ['gemini', '--acp'],
    install: 'npm install -g @google/gemini-cli@latest',
    login: 'gemini',
    keys: ['GEMINI_API_KEY', 'GOOGLE_API_KEY'],
    state: [
      {
        variable: 'GEMINI_CLI_HOME',
        usual: '~',
        login: ['.gemini/oauth_creds.json'],
        settings: ['settings.json', 'GEMINI.md', 'trustedFolders.json', 'google_accounts.json', 'commands'].map(
          (name) => `.gemini/${name}`,
        ),
      },
    ],
    modes: { asking: 'default', free: 'default' },
    file: ({ shell }) =>
      shell
        ? undefined
        : {
            option: '--admin-policy',
            name: 'policy.toml',
            text: '[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\npriority = 100\n',
          },
  },
  opencode: {
    command: ['opencode', 'acp'],
    install: 'npm install -g opencode-ai@latest',
    login: 'opencode auth login',
    keys: ['OPENCODE_API_KEY'],
    state: [
      { variable: 'XDG_DATA_HOME', usual: '~/.local/share', login: ['opencode/auth.json'] },
      { variable: 'XDG_STATE_HOME', usual: '~/.local/state', settings: ['opencode/model.json'] },
      {
        variable: 'XDG_CONFIG_HOME',
        usual: '~/.config',
        settings: [
          'opencode/opencode.json',
          'opencode/opencode.jsonc',
          'opencode/AGENTS.md',
          'git/config',
          'git/ignore',
        ],
      },
    ],
    env: ({ shell }) => ({
      OPENCODE_PERMISSION: JSON.stringify({ edit: 'ask', webfetch: 'ask', bash: shell ? 'ask' : 'deny' }),
      // It listens on a port besides, where anybody could otherwise list its sessions.
      OPENCODE_SERVER_PASSWORD: randomUUID(),
    }),
  },
};

/** For one that only the config names. */
export const unknownAgent: AgentRow = {
  command: [],
  keys: [],
  state: [{ variable: 'XDG_STATE_HOME', usual: '~/.local/state' }],
};
