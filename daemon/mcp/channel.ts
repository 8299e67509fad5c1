import type { Transport } from '@modelcontextprotocol/client';

/** A connection to one MCP server. */
export interface Channel {
  transport: Transport;
  /** Why the transport closed, if it knows better than "connection closed". */
  failure(): string | undefined;
  /** Ends the server or the session. It neither throws nor hangs. */
  end(): Promise<void>;
}

/** Far more than a model is shown of a result, and little enough that a flood cannot fill the daemon's memory. */
export const MAX_MESSAGE_BYTES = 10 * 1024 * 1024;
export const TOO_LARGE = `it sent a message of over ${MAX_MESSAGE_BYTES / 1024 / 1024} MB`;

/** How long a server gets to tidy up, at each step of ending it. */
export const GRACE_MS = 1000;

/** Does what takes time, such as starting a sandbox, and gives a function that opens the channel at once. */
export type ChannelOpener = () => Promise<() => Channel>;
