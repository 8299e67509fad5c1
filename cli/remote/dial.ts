import { Duplex, PassThrough } from 'node:stream';
import { AgtError } from '../../base/errors.ts';
import type { DaemonApi } from '../../protocol/methods/index.ts';
import { Client } from '../../system/rpc-client.ts';
import type { Daemon } from '../client/connect.ts';
import { passOn } from './relay.ts';
import { agtScript } from './script.ts';
import { exitCodeOf, explain, ssh, UNATTENDED } from './ssh.ts';

/** Connects to another machine's daemon through ssh. `start` starts it if need be. */
export async function dialHost(host: string, start: boolean): Promise<Daemon> {
  const script = agtScript(['daemon', 'relay', start ? '--start' : '--no-start'], { greet: 1, stdin: true });
  const child = ssh(host, script, [...UNATTENDED, '-o', 'ServerAliveInterval=30'], 'pipe');
  const { stdin, stdout, stderr } = child;
  if (!stdin || !stdout || !stderr) throw new Error('ssh has no pipes');
  let said = '';
  stderr.setEncoding('utf8').on('data', (text: string) => {
    said = text.trim().split('\n').at(-1) ?? '';
  });
  const exited = exitCodeOf(child);
  const failure = exited.then((code) => {
    throw new AgtError(explain(host, code, said) ?? `${host}: ${said || 'its daemon is not running'}`);
  });
  const readable = new PassThrough();
  await Promise.race([failure, new Promise((greeted) => passOn(stdout, readable, greeted))]);
  // Drop what the login's start-up files printed. The daemon says nothing until it is asked.
  while (readable.read() !== null);
  const stream = Duplex.from({ readable, writable: stdin });
  void exited.then(() => stream.destroy());
  const daemon = new Client<DaemonApi>(stream, `The connection to ${host} ended.`);
  await daemon.call('daemon.version', {}).catch(() => failure);
  return daemon;
}
