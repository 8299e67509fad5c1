import type { Scope } from '../core/scope.ts';
import type { Wishes } from './catalog/row.ts';

/** What an agent must know of agt's rules before it starts. */
export function rulesToGive({ config }: Scope): Pick<Wishes, 'hasRules' | 'deniedPrefixes'> {
  const { deny, ask } = config.rules;
  return { hasRules: deny.length + ask.length > 0, deniedPrefixes: deny };
}
