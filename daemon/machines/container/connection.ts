import { spawn } from 'node:child_process';
import { addAbortListener } from 'node:events';
import { Duplex } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Environment } from '../../../base/environment.ts';
import { AgtError, messageOf } from '../../../base/errors.ts';
import type { MachineApi } from '../../../protocol/machine.ts';
import { LineSplitter } from '../../../system/framing.ts';
import { withTrustedPaths } from '../../../system/programs.ts';
import { Client } from '../../../system/rpc-client.ts';
import { type Engine, excerptOf, Unreachable } from '../engines/engine.ts';
import boot from './boot.bash?raw';
import { kitDirectory, kitFor } from './kit.ts';

/** boot.bash's exit code for an image that cannot be used. */
const UNUSABLE = 86;
const KEPT_STDERR = 2000;
/** A ping at each beat keeps a load balancer from closing an idle link. */
const BEAT_MS = 4000;
/** Time is counted in beats, so that a suspended computer is not held against the link. */
const SILENT_BEATS = { starting: 15, open: 4 };

export type Connection = Client<MachineApi>;

/** One run of the engine's `exec`, with the container's host at its other end. It closes once it has fallen silent. */
export async function connect(
  engine: Engine,
  copy: string,
  env: Environment,
  signal: AbortSignal,
): Promise<Connection> {
  const [program = '', ...args] = engine.exec(copy, ['bash', '--norc', '-c', boot, 'agt', await kitDirectory()]);
  const child = spawn(program, args, { env: withTrustedPaths(env), cwd: '/', detached: true });
  const end = () => child.kill('SIGKILL');
  const aborting = addAbortListener(signal, end);
  let silence = 0;
  let stderr = '';
  let connection: Connection | undefined;
  const heard = () => {
    silence = 0;
  };
  const beat = setInterval(() => {
    if (++silence > SILENT_BEATS[connection ? 'open' : 'starting']) end();
    else if (silence === 1) connection?.call('list', { keys: [] }).catch(() => {});
  }, BEAT_MS).unref();
  child.stdin.on('error', () => {}).on('drain', () => connection || heard());
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-KEPT_STDERR);
  });

  return new Promise<Connection>((resolve, reject) => {
    const lines = new LineSplitter((line) => {
      const [word, hostType = '', hasNode] = line.split(' ');
      if (word === 'install') pipeline(kitFor(hostType, !hasNode), child.stdin, { end: false }).catch(reject);
      if (word !== 'ready') return;
      child.stdout.off('data', read);
      const stream = Duplex.from({ readable: child.stdout, writable: child.stdin }).once('close', end);
      connection = new Client<MachineApi>(stream, 'The link to the container dropped.');
      stream.on('data', heard);
      resolve(connection);
    }, end);
    const read = (chunk: Buffer) => lines.push(chunk);
    child.stdout.on('data', read);
    child.once('error', reject).once('exit', () => connection?.close());
    child.once('close', (code) => {
      clearInterval(beat);
      const own = /the image lacks .*/s.exec(stderr)?.[0].replace(/\ncommand terminated.*/s, '');
      reject(
        code === UNUSABLE && own ? new AgtError(excerptOf(own)) : new Error(excerptOf(stderr) || 'it gave no answer'),
      );
    });
  })
    .catch((error) => {
      end();
      throw error instanceof AgtError ? error : new Unreachable(`${program} exec failed: ${messageOf(error)}`);
    })
    .finally(() => aborting[Symbol.dispose]());
}
