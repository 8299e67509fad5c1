// A program that runs on a sandbox's loopback. The daemon hands it each connection that was made from outside.
import { connect, type Socket } from 'node:net';

/** Both are tried, because servers differ in which address they bind for `localhost`. */
const loopbacks = ['127.0.0.1', '::1'];

function relay(outside: Socket, port: number, [host, ...others]: string[]): void {
  if (!host) return void outside.destroy();
  const inside = connect({ host, port, allowHalfOpen: true, noDelay: true });
  const tryNext = () => relay(outside, port, others);
  inside.once('error', tryNext).once('connect', () => {
    inside.off('error', tryNext).on('error', () => outside.destroy());
    if (outside.destroyed) return void inside.destroy();
    outside.on('error', () => inside.destroy());
    outside.pipe(inside).pipe(outside);
  });
}

/** The port of each open connection. */
const open = new Map<Socket, number>();

// A port without a connection is no longer forwarded.
process.on('message', (port: number, handle) => {
  const outside = handle as Socket | undefined;
  if (!outside) {
    for (const [socket, its] of open) if (its === port) socket.destroy(new Error('The forward was stopped.'));
    return;
  }
  open.set(outside, port);
  outside.allowHalfOpen = true;
  outside.on('error', () => {}).once('close', () => open.delete(outside));
  relay(outside.setNoDelay(), port, loopbacks);
});
