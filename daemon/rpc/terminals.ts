import type { terminalMethods } from '../../protocol/methods/terminals.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export declare function terminalHandlers(services: Services): HandlersOf<typeof terminalMethods>;
