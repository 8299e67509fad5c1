import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { finished } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgtError, errorCodes, messageOf, systemCode } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import { withTrustedPaths } from '../../system/programs.ts';
import { caller, type Daemon } from '../client/connect.ts';
import { readLine } from '../print/input.ts';
import { say } from '../print/output.ts';

/** Time to find a password and a second factor. */
const WAIT_MINUTES = 10;

/** Signs in to an outside server. The browser comes back to a port of this machine, or the person pastes its address. */
export async function signIn(daemon: Daemon, server: string): Promise<void> {
  const port = (await daemon.call('mcp.servers', { cwd: caller().cwd })).find(
    (each) => each.server === server,
  )?.callback_port;
  const listener = await listen(port ?? 0);
  const redirect_uri = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
  const ended = new AbortController();
  const authorize = (address: string) => daemon.call('mcp.authorize', { address });
  try {
    const { url } = await daemon.call('mcp.login', { server, redirect_uri, caller: caller() });
    const returned = fromBrowser(listener, redirect_uri, authorize);
    say(`Open this page to sign in:\n\n${url}\n`);
    say('If your browser is on another machine, it ends on a page that does not load. Paste the address of that page.');
    openBrowser(url);
    const late = sleep(WAIT_MINUTES * 60_000, undefined, { signal: ended.signal }).then(() => {
      throw new AgtError(`Nobody signed in within ${WAIT_MINUTES} minutes. Run \`agt login mcp:${server}\` again.`);
    });
    await Promise.race([
      returned,
      fromPaste(authorize, ended.signal).then((done) => (done ? undefined : returned)),
      late,
    ]);
  } finally {
    ended.abort();
    listener.close();
  }
}

type Authorize = (address: string) => Promise<unknown>;

/** The daemon's answer to an address that is not this sign-in's, which goes on waiting for the right one. */
const isWrongAddress = (error: unknown) => error instanceof AgtError && error.code === errorCodes.usage;

async function listen(port: number): Promise<Server> {
  const listener = createServer().listen(port, '127.0.0.1');
  await once(listener, 'listening').catch((error) => {
    throw new AgtError(
      `Cannot listen on port ${port} (${systemCode(error)}). End what uses it, or change oauth.callback_port.`,
    );
  });
  return listener;
}

function fromBrowser(listener: Server, base: string, authorize: Authorize): Promise<void> {
  return new Promise((resolve, reject) => {
    listener.on('request', (request, response) => {
      const answer = (status: number, text: string, then?: () => void) => {
        response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8', connection: 'close' }).end(text);
        // Unlike a callback of `end`, this also runs if the browser has already left.
        if (then) finished(response, then);
      };
      authorize(new URL(base).origin + request.url).then(
        () => answer(200, 'agt is signed in. You can close this page.', () => resolve()),
        (error) => answer(400, messageOf(error), isWrongAddress(error) ? undefined : () => reject(error)),
      );
    });
  });
}

/** False if the input ends first. */
async function fromPaste(authorize: Authorize, signal: AbortSignal): Promise<boolean> {
  for (;;) {
    const address = await readLine('Address: ', { signal });
    if (address === undefined) return false;
    try {
      await authorize(address);
      return true;
    } catch (error) {
      if (!isWrongAddress(error)) throw error;
      say(visibleLine(messageOf(error)));
    }
  }
}

/** The address has been printed, so it does not matter if this fails. */
function openBrowser(url: string): void {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  const program = BROWSER || ((DISPLAY || WAYLAND_DISPLAY) && 'xdg-open');
  if (!program) return;
  spawn(program, [url], { detached: true, stdio: 'ignore', env: withTrustedPaths(process.env) })
    .on('error', () => {})
    .unref();
}
