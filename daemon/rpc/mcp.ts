import type { mcpMethods } from '../../protocol/methods/mcp.ts';
import type { Services } from '../services.ts';
import type { HandlersOf } from './handlers.ts';

export function mcpHandlers(_services: Services): HandlersOf<typeof mcpMethods> {
  return {};
}
