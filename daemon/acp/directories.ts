// What is private to a conversation's agent. It is deleted with the conversation.
import { dirname, join } from 'node:path';
import { privateTmp } from '../sandbox/locate.ts';

const named = (name: string) => (conversation: string) => join(dirname(privateTmp(conversation)), name);

/** The agent can write this one. It holds the sockets on which agt serves it. */
export const agentDirectory = named('agent');
/** The files that agt gives the agent, which it can only read. */
export const givenDirectory = named('agent-given');
/** The parent of its state directories. A sandbox sees only those, and so cannot swap one for a link. */
export const stateDirectory = named('agent-state');
