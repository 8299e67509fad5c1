import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { createAgt } from '../support/agt.ts';
import { bash, steps } from '../support/model.ts';
import { sendJson, useServer } from './support/server.ts';
import { streamOf } from './support/streams.ts';

let agt;
let url;
beforeAll(async () => {
  agt = await createAgt();
  url = `${agt.model.url}/v1`;
});
afterAll(() => agt.close());
beforeEach(() => {
  configure('');
  rmSync(agt.paths.keys, { force: true });
  agt.model.script = steps();
});

const configure = (toml) => writeFileSync(agt.paths.config, toml);
const lastRequest = () => agt.model.requests.at(-1);
const keyUsed = async (env) => (await agt.ok(['run', 'hi'], { env })) && lastRequest().headers.authorization;

async function refusal(args, options) {
  const { code, stderr } = await agt.run(args, options);
  expect(code, stderr).toBe(2);
  return stderr;
}

describe('LLM_BASE_URL, LLM_API_KEY and LLM_MODEL', () => {
  test('are enough, as people paste them, and the conversation opens again', async () => {
    const env = {
      LLM_BASE_URL: ` ${url}/chat/completions/`,
      LLM_API_KEY: 'key-from-env\r\n',
      LLM_MODEL: 'openai/big:free ',
    };
    await agt.ok(['run', '-n', 'plain', 'hi'], { env });
    await agt.ok(['send', 'plain', 'again'], { env: { ...env, LLM_MODEL: 'other' } });
    expect(lastRequest()).toMatchObject({
      model: 'openai/big:free',
      headers: { authorization: 'Bearer key-from-env' },
    });
    await agt.ok(['send', 'plain', '-m', 'b', 'again'], { env: { LLM_BASE_URL: url } });
    expect([lastRequest().model, lastRequest().headers.authorization]).toEqual(['b', undefined]);
    expect(await refusal(['send', 'plain', 'again'])).toContain('Set LLM_BASE_URL');
  });

  test('a missing one is named', async () => {
    expect(await refusal(['run', 'hi'], { env: { LLM_BASE_URL: url } })).toContain('LLM_MODEL is not');
    expect(await refusal(['run', 'hi'], { env: { LLM_MODEL: 'a' } })).toContain('LLM_BASE_URL is not');
    expect(await refusal(['run', 'hi'], { env: { LLM_API_KEY: 'k' } })).toContain('LLM_BASE_URL and LLM_MODEL are not');
    agt.model.script = () => ({ status: 401 });
    expect((await agt.run(['run', 'hi'], { env: { LLM_BASE_URL: url, LLM_MODEL: 'a' } })).stderr).toContain(
      'Set LLM_API_KEY',
    );
  });
});

test('with nothing set up, or a wrong name, the error says what to do', async () => {
  expect(await refusal(['run', 'hi'])).toMatch(
    /No model is set up.*ANTHROPIC_API_KEY.*agt login.*Ollama.*LLM_BASE_URL/,
  );
  expect(await refusal(['run', '-m', 'antropic/x', 'hi'])).toContain('Did you mean anthropic?');
  expect(await refusal(['run', '-m', 'gpt-5', 'hi'])).toContain('Did you mean openai/gpt-5?');
  expect(await refusal(['run', '-m', 'constructor/x', 'hi'])).toContain('There is no provider constructor');
  configure(`[providers.xai]\nbase_url = "${url}"`);
  expect(await refusal(['run', '-m', 'XAI/x', 'hi'])).toContain('Set XAI_API_KEY, or run `agt login xai`');
  configure('modle = "x"');
  expect(await refusal(['run', 'hi'])).toContain(`${agt.paths.config}:1: modle`);
});

test('with no key, a running Ollama is found, and its first model that calls tools is used', async () => {
  const ollama = await useServer(({ url: path, body }, response) => {
    if (path === '/api/tags') return sendJson(response, 200, { models: [{ name: 'poet:1b' }, { name: 'coder:7b' }] });
    if (path === '/api/chat') return response.end(streamOf('ollama', { text: 'hello' }).join(''));
    const capabilities = body.model === 'coder:7b' ? ['tools'] : [];
    sendJson(response, 200, { capabilities, model_info: { 'llama.context_length': 16_384 } });
  });
  expect(await agt.ok(['run', 'hi'], { env: { OLLAMA_HOST: `127.0.0.1:${ollama.port}` } })).toBe('hello');
  expect(ollama.requests.at(-1).body).toMatchObject({ model: 'coder:7b', options: { num_ctx: 16_384 } });
});

describe('keys', () => {
  const deepseek = (more = '') => configure(`[providers.DeepSeek]\nbase_url = "${url}/"\n${more}`);

  test('one in the environment picks its provider and a model', async () => {
    deepseek();
    expect(await keyUsed({ DEEPSEEK_API_KEY: 'from-environment' })).toBe('Bearer from-environment');
    expect(lastRequest().model).toMatch(/^deepseek/);
    expect(await refusal(['run', 'hi'], { env: { DEEPSEEK_API_KEY: 'two\nlines' } })).toContain('line break');
  });

  test('login hides and stores one, the environment beats it, and logout drops it', async () => {
    deepseek();
    const tty = agt.tty(['login', 'DeepSeek']);
    await tty.until('Key for deepseek:');
    tty.type('typed-secret\r');
    await tty.exited;
    expect(tty.raw).toContain('Stored the key');
    expect(tty.raw).not.toContain('typed-secret');
    expect(statSync(agt.paths.keys).mode & 0o777).toBe(0o600);
    expect(await keyUsed()).toBe('Bearer typed-secret');

    const env = { DEEPSEEK_API_KEY: 'from-environment' };
    expect((await agt.run(['login', 'deepseek'], { input: ' piped-secret\r\n', env })).stderr).toContain(
      'DEEPSEEK_API_KEY is set',
    );
    expect([await keyUsed(env), await keyUsed()]).toEqual(['Bearer from-environment', 'Bearer piped-secret']);

    expect(await agt.json(['logout', 'deepseek'])).toEqual({ provider: 'deepseek', removed: true });
    expect(readFileSync(agt.paths.keys, 'utf8')).not.toContain('secret');
    expect(await refusal(['run', 'hi'])).toContain('No model is set up');
  });

  test('login refuses an unknown provider and an empty key, and leaves a damaged file alone', async () => {
    expect(await refusal(['login', 'gemini'], { input: 'key\n' })).toContain('Did you mean google?');
    expect(await refusal(['login', 'xai'], { input: '\n' })).toContain('No key was given');
    expect(existsSync(agt.paths.keys)).toBe(false);
    writeFileSync(agt.paths.keys, '{"xai": "half');
    expect(await refusal(['login', 'xai'], { input: 'key\n' })).toContain(`${agt.paths.keys} is damaged`);
    expect(readFileSync(agt.paths.keys, 'utf8')).toBe('{"xai": "half');
  });

  test('api_key_cmd runs once for several runs, and again when its key is refused', async () => {
    deepseek(`api_key_cmd = ["sh", "-c", "echo >> $COUNT; echo token-$(wc -l < $COUNT); echo notes"]`);
    const env = { COUNT: join(agt.root, 'count') };
    expect([await keyUsed(env), await keyUsed(env)]).toEqual(['Bearer token-1', 'Bearer token-1']);
    agt.model.script = ({ headers }) => (headers.authorization === 'Bearer token-1' ? { status: 401 } : 'done');
    expect(await keyUsed(env)).toBe('Bearer token-2');

    deepseek('api_key_cmd = ["sh", "-c", "echo vault is locked >&2; exit 3"]');
    expect(await refusal(['run', 'hi'])).toMatch(/api_key_cmd of deepseek.*exit code 3.*vault is locked/);
  });

  test("none reaches the agent's shell or the model, under any name", async () => {
    deepseek('api_key_cmd = ["echo", "hush-from-command"]');
    await agt.ok(['login', 'xai'], { input: 'hush-from-login\n' });
    agt.write({ 'notes.txt': 'hush-from-command hush-from-login\n' });
    const env = { GOOGLE_API_KEY: 'hush-from-google', COPY: 'hush-from-google', OTHER: 'kept' };
    const replies = [bash('echo "[$GOOGLE_API_KEY$COPY$OTHER]"; cat notes.txt')];
    const { results } = await agt.perform(replies, ['--mode', 'yolo', '-m', 'deepseek'], { env });
    expect(results[0]).toContain('[kept]');
    expect(lastRequest().raw).not.toContain('hush-');
  });
});

describe('agt models', () => {
  test('asks each provider, and shows unknown as unknown', async () => {
    agt.configure(
      '[models."test/a"]\ncontext = 32000\ninput_price = 0.2\noutput_price = 0.075\n[models."test/unlisted"]',
    );
    const env = { OLLAMA_HOST: agt.model.url };
    expect((await agt.ok(['models'], { env })).split('\n').map((line) => line.split(/ {2,}/))).toEqual([
      ['MODEL', 'CONTEXT', 'INPUT/MTOK', 'OUTPUT/MTOK'],
      ['test/a (default)', '32k', '$0.20', '$0.075'],
      ['test/b', 'unknown', 'unknown', 'unknown'],
      ['test/unlisted', 'unknown', 'unknown', 'unknown'],
    ]);
    expect(await agt.json(['models', '/B'])).toEqual([
      { id: 'test/b', context: null, input_price: null, output_price: null },
    ]);
  });

  test('reads each kind of listing, and falls back on what is known offline', async () => {
    const listings = {
      '/anthropic/v1/models?limit=1000': {
        data: [{ id: 'claude-haiku-4-5' }, { id: 'claude-next', max_input_tokens: 5000 }],
      },
      '/google/v1beta/models?pageSize=1000': {
        models: [
          { name: 'models/gemini-next', inputTokenLimit: 7000, supportedGenerationMethods: ['generateContent'] },
          { name: 'models/aqa', supportedGenerationMethods: ['generateAnswer'] },
        ],
      },
    };
    const server = await useServer(({ url: path }, response) =>
      sendJson(response, listings[path] ? 200 : 401, listings[path] ?? {}),
    );
    configure(
      ['anthropic', 'google', 'openai']
        .map((name) => `[providers.${name}]\nbase_url = "${server.url}/${name}"`)
        .join('\n'),
    );
    const env = { ANTHROPIC_API_KEY: 'a', GOOGLE_API_KEY: 'g', OPENAI_API_KEY: 'o' };
    const { stdout, stderr } = await agt.run(['models', '--json'], { env });
    const listed = JSON.parse(stdout);
    expect(listed.filter(({ id }) => !id.startsWith('openai/'))).toEqual([
      { id: 'anthropic/claude-haiku-4-5', context: 200_000, input_price: 1, output_price: 5 },
      { id: 'anthropic/claude-next', context: 5000, input_price: null, output_price: null },
      { id: 'google/gemini-next', context: 7000, input_price: null, output_price: null },
    ]);
    expect(listed).toContainEqual({ id: 'openai/gpt-5', context: 400_000, input_price: 1.25, output_price: 10 });
    expect(stderr).toMatch(/openai refused the key from OPENAI_API_KEY.*offline/);

    const asked = server.requests.length;
    expect(await agt.ok(['models', '--offline'], { env })).toContain('anthropic/claude-opus');
    expect(server.requests).toHaveLength(asked);
  });
});
