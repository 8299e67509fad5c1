import type { Core } from '../core.ts';
import type { Scope } from '../scope.ts';
import type { Tool } from '../tools/tool.ts';

/** The `[mcp.NAME]` servers of the config. */
export declare class McpServers {
  constructor(core: Core);
  /** Their tools, named `SERVER__TOOL`. A server that fails costs a notice. */
  tools(scope: Scope, stopped: AbortSignal): Promise<Tool[]>;
  /** A run no longer needs them. */
  release(conversation: string): void;
  close(): Promise<void>;
}
