import type { Core } from '../core.ts';
import type { Scope } from '../scope.ts';
import type { Tool } from '../tools/tool.ts';

/** The `[mcp.NAME]` servers of the config. */
export class McpServers {
  constructor(readonly core: Core) {}
  async tools(_scope: Scope, _stopped: AbortSignal): Promise<Tool[]> {
    return [];
  }
  release(_conversation: string): void {}
  async close(): Promise<void> {}
}
