// The four real agents, each set up as a person would, and pointed at a scripted model that speaks its API.
import { join } from 'node:path';
import { sendJson, useServer } from '../models/support/server.ts';
import { streamOf } from '../models/support/streams.ts';
import { useAgt } from '../support/agt.ts';

export const MODULES = join(process.env.AGENTS ?? '', 'node_modules');
export const KEY = 'agents-key-0123456789abcdef';

const escalated = { sandbox_permissions: 'require_escalated', justification: 'It writes.' };

/** How each one's model spells a call. `terminal` is agt's `bash`, over MCP. */
export const dialects = {
  claude: {
    api: 'messages',
    run: (command) => ({ name: 'Bash', args: { command } }),
    read: (file_path) => ({ name: 'Read', args: { file_path } }),
    write: (file_path, content) => ({ name: 'Write', args: { file_path, content } }),
    terminal: (command) => ({ name: 'mcp__agt__bash', args: { command } }),
  },
  codex: {
    api: 'responses',
    run: (cmd, asks) => ({ name: 'exec_command', args: { cmd, ...(asks && escalated) } }),
    read: (path) => ({ name: 'exec_command', args: { cmd: `head ${path}` } }),
    write: (path, content) => ({
      name: 'exec_command',
      args: { cmd: `apply_patch <<'END'\n*** Begin Patch\n*** Add File: ${path}\n+${content}*** End Patch\nEND` },
    }),
    terminal: (command) => ({ name: 'bash', namespace: 'mcp__agt', args: { command } }),
  },
  gemini: {
    api: 'gemini',
    run: (command) => ({ name: 'run_shell_command', args: { command } }),
    read: (file_path) => ({ name: 'read_file', args: { file_path } }),
    write: (file_path, content) => ({ name: 'write_file', args: { file_path, content } }),
    terminal: (command) => ({ name: 'mcp_agt_bash', args: { command } }),
  },
  opencode: {
    api: 'chat',
    run: (command) => ({ name: 'bash', args: { command, description: 'A command' } }),
    read: (filePath) => ({ name: 'read', args: { filePath } }),
    write: (filePath, content) => ({ name: 'write', args: { filePath, content } }),
    terminal: (command) => ({ name: 'agt_bash', args: { command } }),
  },
};

const ones = (...names) => Object.fromEntries(names.map((name) => [name, '1']));

function setUp(url) {
  const provider = {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: `${url}/opencode/v1`, apiKey: '{env:OPENCODE_API_KEY}' },
    models: { m: {} },
  };
  const files = {
    '.codex/config.toml': `model = "m"
model_provider = "local"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }
model_providers.local = { name = "local", base_url = "${url}/codex/v1", wire_api = "responses", env_key = "OPENAI_API_KEY" }`,
    '.gemini/settings.json': JSON.stringify({
      model: { name: 'gemini-2.5-flash' },
      security: { auth: { selectedType: 'gemini-api-key' }, folderTrust: { enabled: false } },
      privacy: { usageStatisticsEnabled: false },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      tools: { useRipgrep: false },
    }),
    '.config/opencode/opencode.json': JSON.stringify({
      provider: { local: provider },
      model: 'local/m',
      enabled_providers: ['local'],
      share: 'disabled',
    }),
  };
  const env = {
    ...Object.fromEntries(['ANTHROPIC', 'OPENAI', 'GEMINI', 'OPENCODE'].map((name) => [`${name}_API_KEY`, KEY])),
    ...ones('CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC', 'DISABLE_TELEMETRY', 'DISABLE_AUTOUPDATER'),
    ...ones(
      ...['MODELS_FETCH', 'AUTOUPDATE', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'].map((each) => `OPENCODE_DISABLE_${each}`),
    ),
    ANTHROPIC_BASE_URL: `${url}/claude`,
    GOOGLE_GEMINI_BASE_URL: `${url}/gemini`,
    METADATA_SERVER_DETECTION: 'none',
    npm_config_offline: 'true',
  };
  return { files: Object.fromEntries(Object.entries(files).map(([name, text]) => [`../home/${name}`, text])), env };
}

/** `agt.plan(name, ...calls)` has that agent's model make these calls in turn, and then say "All done." */
export async function withRealAgents({ config = '', ...options } = {}) {
  const plans = {};
  let serial = 0;
  const answer = ({ url, body }, response) => {
    const name = url.split('/')[1];
    if (!body || /count_?tokens/i.test(url)) return sendJson(response, 404, {});
    // A request without tools is for a title or the like.
    const call = body.tools?.length > 0 && plans[name]?.shift();
    const reply = call ? { calls: [{ id: `call_${++serial}`, ...call }] } : { text: 'All done.' };
    const { api } = dialects[name];
    if (api === 'gemini' && !url.includes('stream'))
      return sendJson(response, 200, { candidates: [{ content: { role: 'model', parts: [{ text: '{}' }] } }] });
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(streamOf(api, reply).join(''));
  };
  // In a sandbox 127.0.0.1 is the sandbox's own.
  const server = await useServer(answer, undefined, '127.0.0.2');
  const { files, env } = setUp(server.url);
  const agt = await useAgt({
    ...options,
    files: { ...files, 'a.txt': 'a\n' },
    env,
    config: `${config}\n[sandbox]\nhosts = ["127.0.0.2:${server.port}"]`,
  });
  agt.sh('git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm start');
  agt.env.PATH = [join(MODULES, `opencode-linux-${process.arch}/bin`), join(MODULES, '.bin'), agt.env.PATH].join(':');
  return Object.assign(agt, {
    server,
    plan: (name, ...calls) => Object.assign(plans, { [name]: calls }),
    lastRequest: (name) =>
      server.requests.findLast(({ url, body }) => url.startsWith(`/${name}`) && body?.tools?.length).raw,
  });
}
