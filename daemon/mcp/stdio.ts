import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { ReadBuffer, serializeMessage, type Transport } from '@modelcontextprotocol/client';
import { attempt } from '../../base/errors.ts';
import { visibleLine } from '../../base/visible.ts';
import type { Launch } from '../../system/script.ts';
import { spawnTethered } from '../../system/tethered.ts';
import { type Channel, GRACE_MS, MAX_MESSAGE_BYTES, TOO_LARGE } from './channel.ts';

/** Enough of stderr to say why a server ended. */
const KEPT_STDERR = 400;

/**
 * Starts a server in a process group of its own. The SDK's client transport would signal only its direct child,
 * and so leave behind what `npx` or `uvx` started.
 */
export function stdioChannel(program: string, { argv, cwd, env }: Launch): Channel {
  const child = spawnTethered(argv, cwd, env);
  let stderr = '';
  let failure: string | undefined;
  let exited = false;
  const transport = overPipes(child.stdout, child.stdin, () => {
    failure = TOO_LARGE;
  });

  const signalGroup = (signal: NodeJS.Signals) => {
    try {
      if (child.pid && !exited) process.kill(-child.pid, signal);
    } catch {
      // The group has already gone.
    }
  };
  const closed = new Promise<void>((resolve) => child.once('close', () => resolve()));
  const closedOrLate = () => Promise.race([closed, sleep(GRACE_MS, undefined, { ref: false })]);

  child.stdin.on('error', () => {});
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-KEPT_STDERR);
  });
  child.once('error', (error) => {
    failure = `it could not be started in ${cwd} (${error.message})`;
    void transport.close();
  });
  child.once('exit', async (code, signal) => {
    signalGroup('SIGKILL');
    exited = true;
    await closedOrLate();
    const ending = signal ? `was killed by ${signal}` : `exited with code ${code}`;
    failure ??= `\`${program}\` ${ending}${stderr.trim() && ` (${visibleLine(stderr)})`}`;
    for (const stream of child.stdio) stream?.destroy();
    await transport.close();
  });

  return {
    transport,
    failure: () => failure,
    async end() {
      child.stdin.end();
      for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
        await closedOrLate();
        signalGroup(signal);
      }
      await closedOrLate();
    },
  };
}

/** It stays open when the pipes end, so that a request fails only once the exit code and stderr are known. */
function overPipes(output: Readable, input: Writable, onFlood: () => void): Transport {
  const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  let closed = false;

  function receive(chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch {
      onFlood();
      void transport.close();
    }
    while (!closed) {
      // Undefined for a line that is no message, such as a server's log in JSON.
      const message = attempt(() => buffer.readMessage());
      if (message === null) return;
      if (message) transport.onmessage?.(message);
    }
  }

  const transport: Transport = {
    start: async () => void output.on('data', receive),
    async send(message) {
      if (closed) throw new Error('the connection is closed');
      input.write(serializeMessage(message));
    },
    async close() {
      if (closed) return;
      closed = true;
      output.off('data', receive);
      transport.onclose?.();
    },
  };
  return transport;
}
