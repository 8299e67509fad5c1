import type { requestMethods } from '../../protocol/methods/requests.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export declare function requestHandlers(services: Services): HandlersOf<typeof requestMethods>;
