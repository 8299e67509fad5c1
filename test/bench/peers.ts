// How each agent is pointed at the scripted model, and what its tool for commands is called.
import { join } from 'node:path';
import { CLI } from '../support/agt.ts';
import { bash, call } from '../support/model.ts';

const installed = (path) => join(process.env.PEERS, 'node_modules', path);

export const contenders = {
  // The default mode, so that every command is parsed and proved.
  agt: () => ({ argv: [process.execPath, CLI, 'run', 'go'], command: bash }),
  'agt-yolo': () => ({ argv: [process.execPath, CLI, 'run', '--mode', 'yolo', 'go'], command: bash }),
  'agt-auto': () => ({ argv: [process.execPath, CLI, 'run', '--mode', 'auto', 'go'], command: bash }),
  pi: (url) => ({
    argv: [
      join(process.env.PEERS, 'node/bin/node'),
      installed('.bin/pi'),
      '--offline',
      '--model',
      'test/a',
      '-p',
      'go',
    ],
    command: bash,
    env: { PI_TELEMETRY: '0' },
    files: {
      '.pi/agent/models.json': JSON.stringify({
        providers: { test: { api: 'openai-completions', baseUrl: url, apiKey: 'TEST_KEY', models: [{ id: 'a' }] } },
      }),
    },
  }),
  codex: (url) => ({
    argv: [installed('.bin/codex'), 'exec', '--skip-git-repo-check', '--sandbox', 'danger-full-access', 'go'],
    command: (cmd) => call('exec_command', { cmd }),
    files: {
      '.codex/config.toml': `model = "a"
model_provider = "test"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.test = { name = "test", wire_api = "responses", base_url = "${url}", env_key = "TEST_KEY" }
`,
    },
  }),
  opencode: (url) => ({
    argv: [
      installed(`opencode-linux-${process.arch}/bin/opencode`),
      'run',
      '--pure',
      '--auto',
      '--title',
      'bench',
      '--model',
      'test/a',
      'go',
    ],
    command: (command) => bash(command, { description: 'a step' }),
    env: { OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_AUTOUPDATE: '1' },
    files: {
      '.config/opencode/opencode.json': JSON.stringify({
        share: 'disabled',
        provider: {
          test: {
            npm: '@ai-sdk/openai-compatible',
            models: { a: {} },
            options: { baseURL: url, apiKey: '{env:TEST_KEY}' },
          },
        },
      }),
    },
  }),
};
