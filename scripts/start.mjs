// `npm start -- ARGS`: agt, in the caller's directory and with the caller's environment.
import './ready.mjs';
import { spawnSync } from 'node:child_process';
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';

const cli = fileURLToPath(new URL('../dist/agt.js', import.meta.url));
const { env } = process;

// What npm added would otherwise reach the agent's shell, and point the project's own npm at this checkout.
const directory = env.INIT_CWD ?? process.cwd();
const path = (env.PATH ?? '').split(delimiter);
env.PATH = path.slice(path.findIndex((each) => each.endsWith('node-gyp-bin')) + 1).join(delimiter);
for (const name of Object.keys(env)) if (/^(npm_|INIT_CWD$|COLOR$|NODE$)/.test(name)) delete env[name];
env.PWD = directory;
process.chdir(directory);

const args = process.argv.slice(2);
// It exits 0 after playing, and 2 if there is a model to talk to instead.
const played = args.length === 0 && spawnSync(process.execPath, [cli, 'demo', '--unless-model'], { stdio: 'inherit' });
if (played && played.status !== 2) process.exit(played.status ?? 1);

process.argv = [process.execPath, cli, ...args];
await import('../dist/agt.js');
