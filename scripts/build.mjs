// Bundles the three programs into dist/.
import { rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));

const programs = {
  agt: 'cli/main.ts',
  daemon: 'daemon/main.ts',
  'pty-host': 'daemon/pty-host/main.ts',
  'port-relay': 'daemon/sandbox/port-relay.ts',
  calculator: 'daemon/tools/utility/calculator-worker.ts',
};

// Native addons and wasm cannot be bundled. The rest are large and load on first use, so bundling gains nothing.
const external = [
  'better-sqlite3',
  'node-pty',
  'web-tree-sitter',
  '@anthropic-ai/sdk',
  '@google/genai',
  '@modelcontextprotocol/sdk',
];

rmSync(`${root}/dist/chunks`, { recursive: true, force: true });
await Promise.all(
  Object.entries(programs).map(([name, entry]) =>
    build({
      absWorkingDir: root,
      entryPoints: { [name]: entry },
      outdir: 'dist',
      chunkNames: `chunks/${name}-[name]-[hash]`,
      bundle: true,
      splitting: true,
      format: 'esm',
      platform: 'node',
      target: 'node20',
      external,
      loader: { '.bash': 'text', '.zsh': 'text', '.fish': 'text', '.sh': 'text', '.service': 'text' },
      // Bundled CommonJS packages call `require` for Node's own modules.
      banner: {
        js: "import { createRequire as __require_ } from 'node:module'; const require = __require_(import.meta.url);",
      },
      logLevel: 'warning',
    }),
  ),
);
