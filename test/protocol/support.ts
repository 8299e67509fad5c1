import { onTestFinished } from 'vitest';
import { dial } from '../../system/socket.ts';

export const message = (method, params = {}) => JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });

export async function rawClient(agt) {
  await agt.ok(['daemon', 'start']);
  const socket = await dial(agt.paths.daemon.socket);
  onTestFinished(() => void socket.destroy());
  return socket;
}
