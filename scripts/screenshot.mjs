// Makes docs/attach.svg: `agt attach` on a real `agt demo`, at the moment when the demo asks for its approval.
// Usage, after `npm run build`: node scripts/screenshot.mjs [FILE] [COLSxROWS] [dark|light]
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import xterm from '@xterm/headless';
import { spawn } from 'node-pty';
import { screenToSvg, themes } from './screenshot/svg.mjs';

const inCheckout = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const [file = inCheckout('docs/attach.svg'), size = '132x38', theme = 'dark'] = process.argv.slice(2);
const [cols, rows] = size.split('x').map(Number);

const PATIENCE_MS = 60_000;
/** Long enough for the last frame of the terminal pane to arrive. */
const SETTLE_MS = 500;

function agt(args, env) {
  const terminal = new xterm.Terminal({ cols, rows, allowProposedApi: true });
  const pty = spawn(process.execPath, [inCheckout('dist/agt.js'), ...args], {
    cols,
    rows,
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

const demo = agt(['demo', '--wait']);
let view;
try {
  const [, home] = await demo.until(/AGT_HOME=(\S+) /);
  await demo.until(/Allow\?/);
  view = agt(['attach', 'demo'], { AGT_HOME: home });
  await view.until(/take over/);
  await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
  writeFileSync(file, screenToSvg(view.terminal, themes[theme]));
} finally {
  await view?.end();
  await demo.end();
}
