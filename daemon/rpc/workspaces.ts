import { AgtError } from '../../protocol/errors.ts';
import type { workspaceMethods } from '../../protocol/methods/workspaces.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function workspaceHandlers(_services: Services): HandlersOf<typeof workspaceMethods> {
  const later = () => Promise.reject(new AgtError('This is not built yet.'));
  return { 'conversation.fork': later, 'workspace.diff': later, 'workspace.undo': later, 'workspace.redo': later };
}
