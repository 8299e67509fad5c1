// A guard that agt cannot run makes the first call that it covers a question. The answer holds for the conversation.

import { createHash } from 'node:crypto';
import type { Core } from '../../core/core.ts';
import type { ToolCall, Unguarded } from '../../core/tool-call.ts';
import type { Gap } from '../../resources/found.ts';
import { type Resources, resourcesOf } from '../../resources/resources.ts';
import { consentTo } from '../../resources/trust.ts';
import type { PolicyContext, Verdict } from '../verdict.ts';
import { fitsMatcher } from './claude-call.ts';

/** How many a question lists. */
const MAX_NAMED = 3;

export function describeGap(gap: Gap, { trust }: Resources): string {
  const { file } = trust.identify(consentTo('gap', gap));
  const isWhole = gap.kind === 'rules' || gap.name === 'hooks';
  return `agt cannot use ${isWhole ? 'a guard' : `the hook ${gap.name}`} in ${file}: ${gap.reason}`;
}

/** Those of the gaps that cover a tool. */
export const unguardedBy = (gaps: Gap[], names: string[], resources: Resources): Unguarded[] =>
  gaps
    .filter(({ guard }) => fitsMatcher(guard.matcher, names))
    .map((gap) => ({ id: resources.trust.identify(consentTo('gap', gap)).digest, why: describeGap(gap, resources) }));

const subjectOf = ({ id }: Unguarded) => `without ${createHash('sha256').update(id).digest('base64url')}`;

/** The guards of a call that cannot run, and that nobody has been asked about. In `yolo` they are only notices. */
export function openGaps(core: Core, { scope, hooks }: ToolCall, { mode, lineage, call }: PolicyContext): Unguarded[] {
  if (mode === 'yolo') return [];
  const resources = resourcesOf(core, scope);
  const ofRules = resources.gaps().filter(({ kind }) => kind === 'rules');
  const all = [...unguardedBy(ofRules, call?.names ?? [], resources), ...(hooks?.unguarded ?? [])];
  return all.filter((gap) => !lineage.some((id) => core.store.requests.isGranted(id, subjectOf(gap))));
}

export function withGaps(verdict: Verdict, gaps: Unguarded[]): Verdict {
  if (gaps.length === 0 || verdict.decision === 'deny') return verdict;
  const reasons = [...new Set(gaps.map(({ why }) => why.replace(/\.$/, '')))];
  const more = reasons.length > MAX_NAMED ? `; and ${reasons.length - MAX_NAMED} more` : '';
  const why = `${reasons.slice(0, MAX_NAMED).join('; ')}${more}. Approving goes without that for the rest of this conversation`;
  return verdict.decision === 'ask'
    ? { ...verdict, why: `${verdict.why}; ${why}`, personOnly: true }
    : { decision: 'ask', why, personOnly: true };
}

/** Remembers an approval, for a delegate's parent too. Returns whether there was anything to remember. */
export function acceptGaps({ store, conversations }: Core, conversation: string, gaps: Unguarded[]): boolean {
  const top = conversations.delegationChain(conversation).at(-1)?.id ?? conversation;
  for (const gap of gaps) store.requests.accept(top, { subject: subjectOf(gap) });
  return gaps.length > 0;
}
