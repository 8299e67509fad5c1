import type { terminalMethods } from '../../protocol/methods/terminals.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function terminalHandlers(_services: Services): HandlersOf<typeof terminalMethods> {
  const none = () => {
    throw new Error('There is no such terminal.');
  };
  return {
    'terminal.list': () => [],
    'terminal.get': none,
    'terminal.frame': none,
    'terminal.scrollback': none,
    'terminal.input': none,
    'terminal.take': none,
    'terminal.release': none,
  };
}
