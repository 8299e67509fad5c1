// Builds dist/: for each program, one bundle and the launcher that runs it.
// A bundle is never split, so a daemon that outlives an upgrade already holds all of its own code.
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = join(root, 'dist');

const programs = {
  agt: 'cli/main.ts',
  daemon: 'daemon/main.ts',
  'pty-host': 'pty-host/main.ts',
  machine: 'pty-host/machine/main.ts',
  'port-relay': 'daemon/sandbox/port-relay.ts',
  'proxy-listener': 'daemon/sandbox/proxy-listener.ts',
  worker: 'daemon/worker.ts',
  decoder: 'daemon/attachments/decoder.ts',
};

// Native addons and wasm cannot be bundled. The rest are large and seldom needed, and a bundle is always in memory.
const external = [
  'better-sqlite3',
  'node-pty',
  'sharp',
  'web-tree-sitter',
  '@agentclientprotocol/sdk',
  '@anthropic-ai/sdk',
  '@google/genai',
  '@modelcontextprotocol/client',
  '@modelcontextprotocol/server',
  '@pydantic/genai-prices',
  'unpdf',
  'ajv',
  'ajv-formats',
  'linkedom',
  'node-html-markdown',
  '@mozilla/readability',
  'html-encoding-sniffer',
];

/** These build Unicode tables as they load, which takes longer than the rest of the CLI's start. Each is one function. */
const loadOnFirstCall = {
  name: 'load-on-first-call',
  setup(plugin) {
    plugin.onResolve({ filter: /^(string-width|cliui)$/ }, ({ path, kind, resolveDir }) =>
      kind === 'import-statement'
        ? { path: `${path} for ${relative(root, resolveDir)}`, namespace: 'lazy', pluginData: { path, resolveDir } }
        : undefined,
    );
    plugin.onLoad({ filter: /./, namespace: 'lazy' }, ({ pluginData: { path, resolveDir } }) => ({
      contents: `let real; export default (...args) => { real ??= require('${path}'); return (real.default ?? real)(...args); };`,
      resolveDir,
    }));
  },
};

/** `import text from './file.mjs?raw'` gives a script's text, which would otherwise be bundled as code. */
const rawText = {
  name: 'raw-text',
  setup(build) {
    build.onLoad({ filter: /\.mjs$/ }, ({ path, suffix }) =>
      suffix === '?raw' ? { contents: readFileSync(path), loader: 'text' } : undefined,
    );
  },
};

/** Whoever starts a program during a build gets a whole file, old or new. */
function replace(name, content, mode) {
  writeFileSync(join(dist, `${name}.new`), content, { mode });
  renameSync(join(dist, `${name}.new`), join(dist, name));
}

async function buildProgram([name, entry]) {
  const { outputFiles } = await build({
    absWorkingDir: root,
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    mainFields: ['module', 'main'],
    external,
    plugins: [loadOnFirstCall, rawText],
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: 'none',
    loader: { '.bash': 'text', '.zsh': 'text', '.fish': 'text', '.sh': 'text', '.service': 'text', '.sql': 'text' },
    // The launcher runs a bundle as a script, which has `require` but neither `import()` nor `import.meta`.
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': '__url' },
    banner: {
      js: '(function (require, __filename) { "use strict"; const module = {}, __url = require("node:url").pathToFileURL(__filename).href;',
    },
    footer: { js: '})' },
    logLevel: 'warning',
  });
  const [{ text }] = outputFiles;
  replace(`${name}.bundle`, `//${createHash('sha256').update(text).digest('hex').slice(0, 12)}\n${text}`);
  // system/jobs.ts runs the worker's bundle itself.
  if (name !== 'worker') replace(`${name}.js`, readFileSync(join(root, 'scripts/launcher.cjs')), 0o755);
}

mkdirSync(dist, { recursive: true });
replace('package.json', '{ "type": "commonjs" }\n');
// esbuild has already printed what went wrong.
await Promise.all(Object.entries(programs).map(buildProgram)).catch((error) => {
  if (!error.errors) throw error;
  process.exit(1);
});
for (const name of readdirSync(dist)) if (name.endsWith('.cache')) rmSync(join(dist, name));
