import type { Mode } from '../../protocol/modes.ts';
import type { NewEntry } from '../../storage/entries.ts';
import type { Offer } from '../../storage/requests.ts';
import type { RuleDecision } from '../config/rules.ts';
import type { Core } from '../core/core.ts';
import type { Scope } from '../core/scope.ts';
import type { FileView } from '../sandbox/locate.ts';
import type { ClaudeCall } from './rules/claude-call.ts';
import type { Rules } from './rules/rules.ts';

/** Everything but the action itself that a verdict depends on. */
export interface PolicyContext extends Pick<Core, 'paths' | 'store'>, Pick<Scope, 'config' | 'env'> {
  conversation: FileView;
  /** The strictest mode among the conversation and those that delegated to it. */
  mode: Mode;
  /** The conversation and its ancestors, whose saved output it may read. */
  lineage: string[];
  /** As its shells see them. They may be read unasked. */
  skillFolders(): string[];
  /** Whether a file guards the person, or is run for them. */
  isGuardFile(shown: string): Promise<boolean>;
  rules: Record<RuleDecision, Rules>;
  /** The call that the action is for, which a rule may name by its tool. */
  call?: ClaudeCall;
}

/** `by` names the rule or mode behind a decision. `why` is a few words for a person. */
export type Verdict =
  | { decision: 'allow'; by: string; why?: string; script?: string; readsOnly?: boolean }
  // `personOnly`: no hook may answer it.
  | { decision: 'ask'; why: string; personOnly?: boolean; always?: { text?: string; offer: Offer } }
  | { decision: 'deny'; by: string; why: string; instead: string };

export type VerdictOf<Decision extends Verdict['decision']> = Extract<Verdict, { decision: Decision }>;

export interface Decision {
  decision: 'allow' | 'deny';
  by: string;
  why?: string;
  request?: string;
}

/** A decision as the transcript keeps it. */
export function approvalEntry(call: number, { decision, by, why, request }: Decision): NewEntry {
  const text = `${decision === 'allow' ? 'Allowed' : 'Denied'} by ${by}${why ? `: ${why}` : ''}`;
  return { type: 'approval', call, decision, by, request, text };
}
