import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { UsageError } from '../../base/errors.ts';
import { loadConfig } from '../../daemon/config/load.ts';
import { readBaseUrl } from '../../daemon/models/base-url.ts';

const folder = mkdtempSync(join(tmpdir(), 'agt-config-'));
const file = join(folder, 'config.toml');
afterAll(() => rmSync(folder, { recursive: true }));

function load(contents) {
  writeFileSync(file, contents);
  return loadConfig({ config: file });
}

const clean = `model = "local/Qwen"
mode = "read-only"
notify = ["notify-send", "café"]

[providers.local]
api = "chat"
base_url = "http://127.0.0.1:8080/v1"
api_key_env = "LOCAL_KEY"

[models."local/Qwen"]
context = 32768

[rules]
deny = ["git push"]
`;

const meaning = {
  model: 'local/Qwen',
  mode: 'read-only',
  notify: ['notify-send', 'café'],
  providers: { local: { api: 'chat', base_url: 'http://127.0.0.1:8080/v1', api_key_env: 'LOCAL_KEY' } },
  models: { 'local/Qwen': { context: 32768 } },
  rules: { allow: [], ask: [], deny: ['git push'] },
};

test.each(
  Object.entries({
    clean,
    'a BOM': `\ufeff${clean}`,
    CRLF: clean.replaceAll('\n', '\r\n'),
    CR: clean.replaceAll('\n', '\r'),
    'UTF-16': Buffer.from(`\ufeff${clean}`, 'utf16le'),
    'UTF-16, big-endian': Buffer.from(`\ufeff${clean}`, 'utf16le').swap16(),
    'Windows-1252': Buffer.from(clean, 'latin1'),
    'spaces around lines': clean.replaceAll('\n', ' \t\n  '),
    'spaces inside quotes': clean.replace(/"(.*?)"/g, '" $1 "'),
    'no-break spaces': clean.replaceAll(' ', '\u00a0'),
    'words in another case': clean.replace('read-only', 'READ-ONLY').replace('"chat"', '"Chat"'),
    'a provider in another case': clean.replace('providers.local', 'providers.Local').replace('s."local', 's."LOCAL'),
    'keys in another case': clean.replace('mode =', 'Mode =').replace('[rules]', '[Rules]'),
    'a $ before a variable': clean.replace('LOCAL_KEY', '$LOCAL_KEY'),
  }),
)('%s', (_, contents) => {
  expect(load(contents)).toMatchObject(meaning);
});

test('a missing or empty file gives the defaults, and a change is seen at once', () => {
  expect(loadConfig({ config: join(folder, 'absent.toml') })).toMatchObject({
    mode: 'ask',
    sandbox: { hosts: [] },
  });
  expect(['', 'mode = "yolo"', 'mode = "auto"'].map((text) => load(text).mode)).toEqual(['ask', 'yolo', 'auto']);
});

test.each([
  ['\nmodle = "a/b"', ':2: modle is not a setting. Did you mean model?'],
  ['[provider.x]', ':1: provider is not a setting. Did you mean providers?'],
  [
    '[providers.a]\napi = "chat"\n[providers.b]\nbase-url = "u"',
    ':4: providers.b.base-url is not a setting. Did you mean base_url?',
  ],
  [
    '[providers.a]\napi = "chat"\n[providers.b]\napi = "message"',
    ':4: providers.b.api must be one of chat, responses, messages, gemini, ollama. Did you mean messages?',
  ],
  ['[rules]\nforbid = []', ':2: rules.forbid is not a setting. The settings here are allow, ask, deny.'],
  ['[sandbox]\nmode = "auto"', ':2: sandbox.mode is not a setting. Move it above the first [table].'],
  ['mode = "readonly"', 'Did you mean read-only?'],
  ['[rules]\ndeny = "git push"', ':2: rules.deny must be a list in square brackets'],
  ['[sandbox]\nports = [80, 70000]', ':2: each item of sandbox.ports must be at most 65535.'],
  ['[models."a/b"]\ncontext = "32k"', ':2: models."a/b".context must be a number'],
  ['[models."a/b"]\ninput_price = 1', ':1: models."a/b" needs both input_price and output_price'],
  ['[models.qwen]\ncontext = 1', ':1: models.qwen must be named "PROVIDER/MODEL".'],
  ['[providers.a]\n[providers.A]', 'providers.A is set twice'],
  ['# note\nmode = ask', ':2: invalid value. Put text in double quotes.'],
  ['mode = “ask”', 'curly quotes'],
  ['[models.local/qwen]', 'Put a name with / or : in quotes'],
  ['mode = "ask"\nmode = "yolo"', ':2: '],
])('%j is refused with its place and a fix', (contents, message) => {
  expect(() => load(contents)).toThrow(UsageError);
  expect(() => load(contents)).toThrow(file);
  expect(() => load(contents)).toThrow(message);
});

test.each(['api_key = "sk-secret"', 'api_key_env = "sk-secret"', 'api_key_env = sk-secret'])(
  '%s is not echoed',
  (line) => {
    expect(() => load(`[providers.x]\n${line}`)).toThrow(/^(?!.*sk-secret).*:2: /);
  },
);

test('a directory in its place is named', () => {
  mkdirSync(join(folder, 'folder'));
  expect(() => loadConfig({ config: join(folder, 'folder') })).toThrow(/Cannot read .*folder/);
});

test.each([
  ['chat', 'http://host:1/v1/', 'http://host:1/v1'],
  ['chat', 'HTTP://Host:1/v1/chat/completions/', 'http://host:1/v1'],
  ['chat', 'localhost:8080/v1', 'http://localhost:8080/v1'],
  ['chat', 'api.example.com/v1', 'https://api.example.com/v1'],
  ['responses', 'https://host/v1/responses', 'https://host/v1'],
  ['messages', 'https://host/anthropic/v1/messages', 'https://host/anthropic'],
  ['messages', 'https://host/v1/', 'https://host'],
  ['gemini', 'https://host/v1beta/models/gemini-3:streamGenerateContent?alt=sse', 'https://host'],
  ['ollama', 'http://host:1/api/chat', 'http://host:1'],
  ['ollama', 'http://host:1/v1/chat/completions', 'http://host:1'],
  ['ollama', '0.0.0.0', 'http://127.0.0.1:11434'],
  ['ollama', ':5000', 'http://127.0.0.1:5000'],
  ['ollama', 'box', 'http://box:11434'],
  ['chat', 'ftp://host', undefined],
  ['chat', 'not a url', undefined],
])('the %s base URL %s is %s', (api, written, meant) => {
  expect(readBaseUrl(written, api)?.baseUrl).toBe(meant);
});
