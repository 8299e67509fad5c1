import type { workspaceMethods } from '../../protocol/methods/workspaces.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export declare function workspaceHandlers(services: Services): HandlersOf<typeof workspaceMethods>;
