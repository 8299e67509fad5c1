import type { Sql } from './sql.ts';

/** The session that an outside agent keeps for a conversation. */
export interface AgentSession {
  conversation: string;
  agent: string;
  /** The agent's own id for it. */
  session: string;
  /** The last entry that a prompt has covered. */
  told: number;
  /** The last entry that it knows, its own included. */
  last: number;
  /** In USD, as the agent last reported it. */
  cost: number;
}

export class AgentSessionTable {
  constructor(private readonly sql: Sql) {}

  of(conversation: string): AgentSession | undefined {
    return this.sql.get('SELECT * FROM agent_sessions WHERE conversation = ?', conversation);
  }

  save(row: AgentSession): void {
    this.sql.run('REPLACE INTO agent_sessions VALUES (@conversation, @agent, @session, @told, @last, @cost)', row);
  }
}
