// Makes docs/attach.svg and docs/home.svg from a real `agt demo`, at the moment when it asks for its approval.
// Usage, after `npm run build`: node scripts/screenshot.mjs [COLSxROWS] [dark|light]

import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import xterm from '@xterm/headless';
import { spawn } from 'node-pty';
import { screenToSvg, themes } from './screenshot/svg.mjs';

const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const [size = '110x36', theme = 'dark'] = process.argv.slice(2);
const [cols, rows] = size.split('x').map(Number);

const PATIENCE_MS = 60_000;
/** Long enough for the last colours and counts to arrive. */
const SETTLE_MS = 1000;

function agt(args, env, cwd) {
  const terminal = new xterm.Terminal({ cols, rows, allowProposedApi: true });
  const pty = spawn(process.execPath, [inCheckout('dist/agt.js'), ...args], {
    cols,
    rows,
    cwd,
    name: 'xterm-256color',
    env: { PATH: process.env.PATH, HOME: process.env.HOME, LANG: 'C.UTF-8', ...env },
  });
  const events = new EventTarget();
  let output = '';
  pty.onData((data) => {
    output += data;
    terminal.write(data, () => events.dispatchEvent(new Event('drawn')));
  });
  const exited = new Promise((resolve) => pty.onExit(resolve));
  return {
    terminal,
    exited,
    async until(pattern) {
      const signal = AbortSignal.timeout(PATIENCE_MS);
      while (!pattern.test(output)) await once(events, 'drawn', { signal });
      return pattern.exec(output);
    },
    end() {
      pty.kill('SIGTERM');
      return exited;
    },
  };
}

async function shoot(name, view, pattern) {
  try {
    await view.until(pattern);
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    writeFileSync(inCheckout(`docs/${name}.svg`), screenToSvg(view.terminal, themes[theme]));
  } finally {
    await view.end();
  }
}

const demo = agt(['demo', '--wait']);
try {
  const [, state] = await demo.until(/AGT_HOME=(\S+) /);
  const inDemo = (...args) => agt(args, { AGT_HOME: state, HOME: dirname(state) }, join(dirname(state), 'shop'));
  await demo.until(/Allow\?/);
  await shoot('attach', inDemo('attach', 'demo'), /approve/);
  const contestants = ['-m', 'scripted/careful', '-m', 'scripted/hasty'];
  await inDemo('race', '-n', 'race', ...contestants, '--mode', 'yolo', 'Make the failing test pass').exited;
  await inDemo('term', 'new', 'shell').exited;
  await shoot('home', inDemo('home'), /approve/);
} finally {
  await demo.end();
}
