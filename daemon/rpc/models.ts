import type { modelMethods } from '../../protocol/methods/models.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export declare function modelHandlers(services: Services): HandlersOf<typeof modelMethods>;
