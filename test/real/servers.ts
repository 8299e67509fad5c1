// Real llama-server and Ollama on loopback, serving the same small model.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { kill, processesOf, start, which } from '../support/process.ts';
import { goTemplate, jinjaTemplate } from './templates.ts';

export const MODEL = process.env.AGT_REAL_MODEL ?? 'HuggingFaceTB/SmolLM2-135M-Instruct';
export const CONTEXT = 4096;
const THREADS = process.env.AGT_REAL_THREADS ?? '1';

function program(name, howToGet) {
  const found = which(name);
  if (!found) throw new Error(`${name} is not on PATH. Get it with: ${howToGet}`);
  return found;
}

/** The folder with the model's safetensors: AGT_REAL_MODEL itself, or a download of that name. */
function weights() {
  if (existsSync(MODEL)) return MODEL;
  const folder = join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'agt-test-real', MODEL);
  const files = ['config.json', 'tokenizer.json', 'tokenizer_config.json', 'model.safetensors'];
  if (files.every((file) => existsSync(join(folder, file)))) return folder;
  execFileSync(program('hf', 'pip install huggingface_hub'), ['download', MODEL, ...files, '--local-dir', folder]);
  return folder;
}

async function freePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function ready(server, url) {
  const isUp = async () => !server.alive || (await fetch(url).catch(() => undefined))?.ok;
  await vi.waitUntil(isUp, { timeout: 120_000, interval: 250 });
  expect(server.alive, server.stderr).toBe(true);
}

export async function startServers() {
  // In one conda environment, Ollama would load llama.cpp's libggml in place of its own, and crash.
  const conda = (name) => `micromamba create -n ${name} -c conda-forge ${name} (an environment of its own)`;
  const [llamaServer, ollama] = [program('llama-server', conda('llama.cpp')), program('ollama', conda('ollama'))];
  const source = weights();
  const home = mkdtempSync(join(tmpdir(), 'agt-real-'));
  const [llamaPort, ollamaPort] = [await freePort(), await freePort()];
  const urls = { llama: `http://127.0.0.1:${llamaPort}`, ollama: `http://127.0.0.1:${ollamaPort}` };
  const env = { PATH: process.env.PATH, HOME: home, OLLAMA_HOST: urls.ollama, OLLAMA_NO_CLOUD: '1' };
  const run = async (...command) => {
    const { code, stdout, stderr } = await start(command, { env }).done;
    expect(code, stderr).toBe(0);
    return stdout || stderr;
  };
  const close = () => {
    for (const pid of processesOf(home)) kill(pid);
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  };

  try {
    await ready(start([ollama, 'serve'], { env }), urls.ollama);
    const parameters = [
      'temperature 0',
      'repeat_penalty 1',
      'num_predict 60',
      `num_ctx ${CONTEXT}`,
      `num_thread ${THREADS}`,
    ];
    const modelfile = [
      `FROM ${source}`,
      `TEMPLATE """${goTemplate}"""`,
      ...parameters.map((each) => `PARAMETER ${each}`),
    ];
    writeFileSync(join(home, 'Modelfile'), modelfile.join('\n'));
    await run(ollama, 'create', 'small', '-f', join(home, 'Modelfile'));

    // Ollama has converted the weights to GGUF, which llama.cpp reads too.
    const [, gguf] = /^FROM (\/.*)$/m.exec(await run(ollama, 'show', 'small', '--modelfile'));
    writeFileSync(join(home, 'chat.jinja'), jinjaTemplate);
    const options = `--host 127.0.0.1 --port ${llamaPort} --alias small -c ${CONTEXT} -np 1 -t ${THREADS} -n 60 --temp 0`;
    const command = [llamaServer, '-m', gguf, '--jinja', '--chat-template-file', join(home, 'chat.jinja')];
    await ready(start([...command, ...options.split(' ')], { env }), `${urls.llama}/health`);

    const versions = [
      await run(ollama, '--version'),
      `llama.cpp ${/version.*/.exec(await run(llamaServer, '--version'))}`,
    ];
    return { urls, versions: versions.map((version) => version.trim()), close };
  } catch (error) {
    close();
    throw error;
  }
}
