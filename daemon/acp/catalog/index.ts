// The agents that agt knows by name. Anything that differs between them is in their rows.
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import { gemini } from './gemini.ts';
import { opencode } from './opencode.ts';
import type { AgentRow } from './row.ts';

export const catalog: Record<string, AgentRow> = { claude, codex, gemini, opencode };

/** For one that only the config names. */
export const unknownAgent: AgentRow = {
  command: [],
  keys: [],
  state: [{ variable: 'XDG_STATE_HOME', usual: '~/.local/state', isCommon: true }],
};
